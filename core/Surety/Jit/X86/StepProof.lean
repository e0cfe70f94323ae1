module

public import Surety.Jit.PlacedProof
public import Surety.Jit.X86.Emit
public import Surety.Jit.X86.EncodeProof

/-!
From encoded bytes to steps of the processor. Most operations are runs of plain instructions, which
change only flags and scratch registers; for those, it is enough to execute the list.
-/

@[expose] public section

namespace Surety.Jit.X86

open Surety.X86 (machine Instruction execute Flags Convention)

/-- A state of the processor. -/
abbrev Processor := Surety.X86.State

/-- The state, about to run the instruction at `pc`. -/
abbrev _root_.Surety.X86.State.at (state : Processor) (word : WordSize) (pc : UInt64) : Processor :=
  { state with pc := word.wrap pc, expectsLandingPad := false }

/-- Moves the processor. -/
abbrev mover (convention : Convention) : Mover (machine convention) where
  «at» state := state.at convention.word
  pc_at _ _ := rfl
  at_wrap _ _ := by simp
  at_at _ _ _ := rfl
  at_self := by rintro ⟨⟩ ⟨⟩ fits; simpa using fits
  jumped _ _ := ⟨⟨rfl, rfl, rfl, rfl⟩, rfl, rfl, rfl⟩
  reserved _ _ := rfl
  alignment := Nat.one_dvd _

variable {convention : Convention} {word : WordSize} {bytes : List UInt8} {decoded : Instruction}
  {before after : Processor} {post : Processor → Prop}

theorem Encodes.step (encodes : Encodes word bytes decoded)
    (code : before.memory.HasCode before.pc bytes)
    (landed : before.expectsLandingPad = false ∨ decoded = .endbr) : Surety.X86.step word before =
      execute word (before.at word (before.pc + .ofNat bytes.length)) decoded := by
  rw [Surety.X86.step, code.fetch encodes.length.2, Surety.X86.decode, encodes.decodes]
  rcases landed with landed | landed <;> simp [landed, Surety.X86.State.skip]

theorem Encodes.step_at {pc} (encodes : Encodes word bytes decoded)
    (code : before.memory.HasCode (word.wrap pc) bytes) : Surety.X86.step word (before.at word pc) =
      execute word (before.at word (pc + .ofNat bytes.length)) decoded := by
  rw [encodes.step code (.inl rfl)]
  simp only [Surety.X86.State.at, WordSize.wrap_add]

/-- One instruction that does not jump. -/
theorem Encodes.does (encodes : Encodes convention.word bytes decoded)
    (executes : ∀ pc,
      execute convention.word { before with pc, expectsLandingPad := false } decoded =
      some { after with pc, expectsLandingPad := false })
    (tidy : Tidy (machine convention) before after) (holds : post after) :
    (mover convention).Does 1 bytes before post :=
  .one (fun _ here => (encodes.step_at here.code).trans (executes _)) (Nat.one_dvd _) tidy holds

/-- One that does, and changes no memory. -/
theorem Encodes.jumps {bound} (encodes : Encodes convention.word bytes decoded)
    (code : before.memory.HasCode before.pc bytes) (landed : before.expectsLandingPad = false)
    (executes : execute convention.word
      (before.at convention.word (before.pc + .ofNat bytes.length))
      decoded = some after)
    (memory : after.memory = before.memory) (holds : post after) :
    Reaches (machine convention) (bound + 1) before post :=
  .step (machine := machine convention) ((encodes.step code (.inl landed)).trans executes)
    ⟨fun address _ => congrArg (Memory.byte · address) memory, rfl⟩ (.done holds)
      (Nat.lt_succ_self _)

/-- The registers that operations may change. -/
@[simp] def isScratch : Surety.X86.Register → Bool
  | .rax | .rcx | .rdx | .rsi | .r8 => true
  | _ => false

@[simp] theorem isScratch_low (low : Low) : isScratch low.register := by cases low <;> rfl

/-- Whether the instruction changes only flags and those registers. -/
def isPlain : Instruction → Bool
  | .mov _ target _ | .movzx _ target _ | .lea _ target _ | .binary _ _ (.register target) _
  | .imul target _ _ | .neg target | .shift _ target _ => isScratch target
  | .movAl _ | .movDl _ | .binary .. | .testAl _ | .div _ | .bswapEax | .swapAx => true
  | _ => false

/-- Only flags and scratch registers differ, and perhaps the `pc`. -/
structure Plainly (before after : Processor) : Prop where
  /-- Memory is the same. -/
  memory : after.memory = before.memory
  /-- No landing pad is expected. -/
  landed : after.expectsLandingPad = before.expectsLandingPad
  /-- The other registers are the same. -/
  registers : ∀ register, isScratch register = false →
    after.registers register = before.registers register

theorem Plainly.flags (flags) : Plainly before { before with flags } := ⟨rfl, rfl, fun _ _ => rfl⟩

theorem Plainly.set {target value} (plainly : Plainly before after) (scratch : isScratch target) :
    Plainly before (after.set target value) :=
  ⟨plainly.memory, plainly.landed, fun register kept =>
    (if_neg fun same => by rw [same, scratch] at kept; cases kept).trans (plainly.registers _ kept)⟩

theorem execute_plain (plain : isPlain decoded)
    (executes : execute word before decoded = some after) :
    Plainly before after ∧
      ∀ pc, execute word { before with pc, expectsLandingPad := false } decoded =
      some { after with pc, expectsLandingPad := false } := by
  have sets {target value} (flags) (scratch : isScratch target) :
      Plainly before { before.set target value with flags } := (Plainly.flags flags).set scratch
  cases decoded
  case mov | movzx =>
    obtain ⟨value, loads, rfl⟩ := Option.map_eq_some_iff.mp executes
    exact ⟨sets _ plain, fun _ => Option.map_eq_some_iff.mpr ⟨value, loads, rfl⟩⟩
  case movAl | movDl | bswapEax | swapAx => cases executes; exact ⟨sets _ rfl, fun _ => rfl⟩
  case lea | neg | shift => cases executes; exact ⟨sets _ plain, fun _ => rfl⟩
  case testAl => cases executes; exact ⟨.flags _, fun _ => rfl⟩
  case imul =>
    simp only [execute, Option.bind_eq_bind, Option.bind_eq_some_iff] at executes ⊢
    obtain ⟨_, left, _, right, ⟨⟩⟩ := executes
    exact ⟨sets _ plain, fun _ => ⟨_, left, _, right, rfl⟩⟩
  case binary op _ target _ =>
    simp only [execute, Option.bind_eq_bind, Option.bind_eq_some_iff] at executes ⊢
    obtain ⟨_, left, _, right, writes⟩ := executes
    cases op <;> cases target <;> cases writes <;>
      exact ⟨by first | exact .flags _ | exact sets _ plain, fun _ => ⟨_, left, _, right, rfl⟩⟩
  case div =>
    obtain ⟨safe, ⟨⟩⟩ := Option.ite_none_left_eq_some.mp executes
    exact ⟨(sets _ rfl).set rfl, fun _ => if_neg safe⟩
  all_goals cases plain

/-- The bytes are these plain instructions. -/
inductive Assembles (word : WordSize) : List UInt8 → List Instruction → Prop
  /-- None. -/
  | nil : Assembles word [] []
  /-- One. -/
  | one {code only} : Encodes word code only → isPlain only → Assembles word code [only]
  /-- Some, then some more. -/
  | append {first second these those} : Assembles word first these → Assembles word second those →
    Assembles word (first ++ second) (these ++ those)

theorem Encodes.plain (encodes : Encodes word bytes decoded)
    (plain : isPlain decoded := by first | rfl | exact isScratch_low _) :
    Assembles word bytes [decoded] :=
  .one encodes plain

theorem Assembles.length_le {instructions} (assembles : Assembles word bytes instructions) :
    instructions.length ≤ bytes.length := by
  induction assembles with
  | nil => exact Nat.le_refl _
  | one encodes => exact encodes.length.1
  | append => simp only [List.length_append]; omega

theorem Assembles.does {instructions} (assembles : Assembles convention.word bytes instructions)
    (executes : instructions.foldlM (execute convention.word) before = some after) :
    (mover convention).Does instructions.length bytes before fun final =>
      final = after ∧ Plainly before after := by
  induction assembles generalizing before after with
  | nil => cases executes; exact .nil ⟨rfl, .flags _⟩
  | one encodes plain =>
    obtain ⟨plainly, anywhere⟩ := execute_plain (before := before) (after := after) plain
      (by simpa using executes)
    exact encodes.does anywhere ⟨rfl, .inl plainly.memory⟩ ⟨rfl, plainly⟩
  | append _ _ first second =>
    rw [List.foldlM_append] at executes
    obtain ⟨middle, starts, ends⟩ := Option.bind_eq_some_iff.mp executes
    rw [List.length_append]
    refine (first starts).append ?_
    rintro _ ⟨rfl, plainly⟩
    exact (second ends).mono fun _ => And.imp_right fun still =>
      ⟨still.memory.trans plainly.memory, still.landed.trans plainly.landed,
        fun _ kept => (still.registers _ kept).trans (plainly.registers _ kept)⟩

/-- Writing a register's low byte. -/
theorem toUInt8_merge (old : UInt64) (byte : UInt8) :
    (old / 0x100 * 0x100 + byte.toUInt64).toUInt8 = byte := by
  rw [UInt64.toUInt8_add, UInt64.toUInt8_mul, show UInt64.toUInt8 0x100 = 0 from rfl]
  simp

end Surety.Jit.X86
