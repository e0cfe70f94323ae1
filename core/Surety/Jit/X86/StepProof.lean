module

public import Surety.Jit.X86.Emit
public import Surety.Jit.X86.EncodeProof

/-!
From encoded bytes to steps of the processor. Most operations are runs of plain instructions, which
change only flags and scratch registers; for those, it is enough to execute the list.
-/

@[expose] public section

namespace Surety.Jit.X86

open Surety.X86 (machine Instruction execute Flags)

/-- A state of the processor. -/
abbrev Processor := Surety.X86.State

variable {bytes : List UInt8} {decoded : Instruction}
  {before after : Processor}

theorem Encodes.step (encodes : Encodes bytes decoded)
    (code : before.memory.HasCode before.pc bytes)
    (landed : before.expectsLandingPad = false ∨ decoded = .endbr64) :
    Surety.X86.step before = execute
      { before with pc := before.pc + .ofNat bytes.length, expectsLandingPad := false }
        decoded := by
  rw [Surety.X86.step, code.fetch encodes.length.2, Surety.X86.decode, encodes.decodes]
  rcases landed with landed | landed <;> simp [landed]

/-- One instruction, then the rest. -/
theorem Encodes.reaches {rest bound goal} (encodes : Encodes bytes decoded)
    (code : before.memory.HasCode before.pc bytes)
    (landed : before.expectsLandingPad = false ∨ decoded = .endbr64)
    (executes : execute
      { before with pc := before.pc + .ofNat bytes.length, expectsLandingPad := false } decoded =
        some after)
    (continues : Reaches machine rest after goal) (le : rest < bound)
    (noRedZone : ∀ address, address < after.registers .rsp →
      after.memory.byte address = before.memory.byte address := by intros; rfl) :
    Reaches machine bound before goal :=
  .step (machine := machine) ((encodes.step code landed).trans executes) ⟨noRedZone, rfl⟩
    continues le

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

theorem execute_plain (plain : isPlain decoded) (executes : execute before decoded = some after) :
    Plainly before after ∧ ∀ pc, execute { before with pc } decoded = some { after with pc } := by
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
inductive Assembles : List UInt8 → List Instruction → Prop
  /-- One. -/
  | one {code only} : Encodes code only → isPlain only → Assembles code [only]
  /-- Some, then some more. -/
  | append {first second these those} : Assembles first these → Assembles second those →
    Assembles (first ++ second) (these ++ those)

theorem Encodes.plain (encodes : Encodes bytes decoded)
    (plain : isPlain decoded := by first | rfl | exact isScratch_low _) :
    Assembles bytes [decoded] :=
  .one encodes plain

theorem Assembles.length_le {instructions} (assembles : Assembles bytes instructions) :
    instructions.length ≤ bytes.length := by
  induction assembles with
  | one encodes => exact encodes.length.1
  | append => simp only [List.length_append]; omega

theorem Assembles.reaches {instructions} (assembles : Assembles bytes instructions)
    (executes : instructions.foldlM execute before = some after) (pc : UInt64)
    (code : before.memory.HasCode pc bytes) (landed : before.expectsLandingPad = false) :
    Plainly before after ∧ Reaches machine instructions.length { before with pc }
      (· = { after with pc := pc + .ofNat bytes.length }) := by
  induction assembles generalizing before after pc with
  | one encodes plain =>
    obtain ⟨plainly, anywhere⟩ := execute_plain (before := before) (after := after) plain
      (by simpa using executes)
    refine ⟨plainly, encodes.reaches (rest := 0) code (.inl landed) (landed ▸ anywhere _)
      (.done rfl) Nat.one_pos fun address _ =>
        congrArg (Memory.byte · address) plainly.memory⟩
  | append _ _ first second =>
    rw [List.foldlM_append] at executes
    obtain ⟨middle, starts, ends⟩ := Option.bind_eq_some_iff.mp executes
    rw [Memory.hasCode_append] at code
    obtain ⟨plainly, first⟩ := first starts pc code.1 landed
    obtain ⟨still, second⟩ := second ends _ (plainly.memory ▸ code.2) (plainly.landed ▸ landed)
    refine ⟨⟨still.memory.trans plainly.memory, still.landed.trans plainly.landed,
      fun _ kept => (still.registers _ kept).trans (plainly.registers _ kept)⟩, ?_⟩
    rw [List.length_append, List.length_append, UInt64.ofNat_add, ← UInt64.add_assoc]
    exact first.trans (fun _ there => there ▸ second) (Nat.le_refl _)

/-- What the flags say of a condition. -/
def flag (flags : Flags) (asked : Condition) : Option Bool :=
  ((condition asked).1.holds flags).map (· != (condition asked).2)

/-- Where the back end keeps things. -/
abbrev allocation : Allocation machine where
  register state register := state.registers (low register).register
  context state := state.registers .rdi
  link _ := 0
  flag state := flag state.flags

/-- The processor's registers and flags hold the filter's. -/
def Holds (state : State) (concrete : Processor) : Prop :=
  (concrete.registers .rax).toUInt32 = state.a ∧ (concrete.registers .rcx).toUInt32 = state.x ∧
    (∀ value, state.t = some value → concrete.registers .rsi = value.toUInt64) ∧
    ∀ asked outcome, state.flags asked = some outcome → flag concrete.flags asked = some outcome

theorem Plainly.calleeSaved (plainly : Plainly before after) :
    machine.calleeSaved after = machine.calleeSaved before := by
  simp only [List.map]
  repeat rw [plainly.registers _ rfl]

/-- An operation that is a run of plain instructions. -/
theorem Assembles.performsIn {env : Env machine} {instructions old new steps} {concrete : Processor}
    (assembles : Assembles bytes instructions) (cells : new.cells = old.cells)
    (executes : Represents allocation env old concrete → Holds old concrete →
      ∃ final, instructions.foldlM execute concrete = some final ∧ Holds new final)
    (few : instructions.length ≤ steps) :
    PerformsIn allocation env steps bytes old new concrete := by
  intro represents next
  obtain ⟨final, executes, a, x, t, flags⟩ :=
    executes represents ⟨represents.a, represents.x, represents.t, represents.flags⟩
  obtain ⟨plainly, reaches⟩ := assembles.reaches executes _ next.code
    represents.landed
  refine reaches.mono few fun _ there => there ▸ ⟨?_, rfl⟩
  exact ⟨a, x, t, flags, (plainly.registers _ rfl).trans represents.context, rfl,
    (plainly.registers _ rfl).trans represents.sp, plainly.calleeSaved.trans represents.calleeSaved,
    plainly.landed.trans represents.landed,
    by simpa [cells, plainly.memory] using represents.memory⟩

theorem Assembles.performs {env : Env machine} {instructions old new} {concrete : Processor}
    (assembles : Assembles bytes instructions) (cells : new.cells = old.cells)
    (executes : Represents allocation env old concrete → Holds old concrete →
      ∃ final, instructions.foldlM execute concrete = some final ∧ Holds new final) :
    Performs allocation env bytes old new concrete :=
  assembles.performsIn cells executes assembles.length_le

/-- Writing a register's low byte. -/
theorem toUInt8_merge (old : UInt64) (byte : UInt8) :
    (old / 0x100 * 0x100 + byte.toUInt64).toUInt8 = byte := by
  rw [UInt64.toUInt8_add, UInt64.toUInt8_mul, show UInt64.toUInt8 0x100 = 0 from rfl]
  simp

end Surety.Jit.X86
