module

public import Surety.Jit.X86.StepProof

/-!
A call of the callback follows the calling convention, and keeps X, the context and the cells.
-/

public section

namespace Surety.Jit.X86

open Surety.X86 (machine execute extend32)
open Native

variable {env : Env machine} {concrete : Processor} {rest : Nat} {goal : Processor → Prop}
  {bytes : List UInt8}

/-- The stack pointer is `values.length` pushes below the frame, and those are the values. -/
structure Stacked (env : Env machine) (cells : UInt32 → Option UInt32) (values : List UInt64)
    (sp : UInt64) (memory : Memory) : Prop where
  /-- The stack pointer. -/
  depth : sp.toNat + 8 * values.length = env.frame.toNat
  /-- The cells are untouched. -/
  stores : env.Stores cells memory
  /-- The values, from the latest. -/
  values : ∀ index value, values[index]? = some value →
    memory.load (sp + .ofNat (8 * index)) 8 = some value

variable {cells : UInt32 → Option UInt32} {values : List UInt64} {sp value : UInt64}
  {memory new : Memory}

theorem Stacked.keeps (stacked : Stacked env cells values sp memory) (keeps : memory.Keeps new sp) :
    Stacked env cells values sp new := by
  have ⟨depth, stores, held⟩ := stacked
  have := env.frame.toNat_lt
  refine ⟨depth, stores.keeps (keeps.mono (UInt64.le_iff_toNat_le.mpr (by omega))), ?_⟩
  intro index value found
  have := (List.getElem?_eq_some_iff.mp found).1
  exact keeps.load (held _ _ found) (by simp; omega) (by simp; omega)

theorem Stacked.push {packet} (stacked : Stacked env cells values sp memory) (value : UInt64)
    (has : env.world.packet = some packet) (room : values.length < 4) :
    ∃ new, memory.store (sp - 8) value 8 = some new ∧
      Stacked env cells (value :: values) (sp - 8) new ∧ memory.Keeps new sp ∧
      ∀ address, address < sp - 8 → new.byte address = memory.byte address := by
  have depth := stacked.depth
  have := env.frame_bounds
  have := env.stack_of_packet has
  have lower : (sp - 8).toNat + 8 = sp.toNat := by simp [UInt64.toNat_sub]; omega
  obtain ⟨new, stores, changes, -, loads⟩ :=
    stacked.stores.intact.store (sp - 8) value 8 (by omega) (by omega)
  have keeps := changes.keeps (Nat.le_of_eq lower)
  have kept := stacked.keeps keeps
  refine ⟨new, stores, ⟨by rw [List.length_cons]; omega, kept.stores, fun index held found => ?_⟩,
    keeps, fun address below => changes.byte _ (.inl (UInt64.lt_iff_toNat_lt.mp below))⟩
  cases index with
  | zero => cases found; simpa [Nat.mod_eq_of_lt value.toNat_lt] using loads
  | succ index =>
    rw [← kept.values index _ found, Nat.mul_succ, UInt64.ofNat_add]
    congr 1
    grind

theorem Stacked.pop (stacked : Stacked env cells (value :: values) sp memory) :
    memory.load sp 8 = some value ∧ Stacked env cells values (sp + 8) memory := by
  have ⟨depth, stores, held⟩ := stacked
  have := env.frame.toNat_lt
  refine ⟨by simpa using held 0 _ rfl, by simp at depth ⊢; omega, stores, fun index _ found => ?_⟩
  rw [← held (index + 1) _ found, Nat.mul_succ, UInt64.ofNat_add]
  congr 1
  grind

/-- In the middle of a call's code, with `bytes` left to run and `values` pushed. -/
structure Within (env : Env machine) (cells : UInt32 → Option UInt32) (values : List UInt64)
    (bytes : List UInt8) (concrete : Processor) : Prop where
  /-- The stack. -/
  stacked : Stacked env cells values (concrete.registers .rsp) concrete.memory
  /-- The code. -/
  code : concrete.memory.HasCode concrete.pc bytes
  /-- No landing pad is expected. -/
  landed : concrete.expectsLandingPad = false

theorem Within.push {byte source packet}
    (within : Within env cells values ([byte] ++ bytes) concrete)
    (encodes : Encodes [byte] (.push source)) (has : env.world.packet = some packet)
    (room : values.length < 4)
    (continues : ∀ next, Within env cells (concrete.registers source :: values) bytes next →
      next.pc = concrete.pc + 1 →
      (∀ other ≠ .rsp, next.registers other = concrete.registers other) →
      Reaches machine rest next goal) : Reaches machine (rest + 1) concrete goal := by
  obtain ⟨new, stores, stacked, keeps, below⟩ :=
    within.stacked.push (concrete.registers source) has room
  have code := Memory.hasCode_append.mp within.code
  exact encodes.reaches code.1 (.inl within.landed)
    (Option.map_eq_some_iff.mpr ⟨new, stores, rfl⟩)
    (continues _ ⟨stacked, keeps.hasCode code.2, rfl⟩ rfl fun _ other => if_neg other)
    (Nat.lt_succ_self _) below

theorem Within.pop {byte target}
    (within : Within env cells (value :: values) ([byte] ++ bytes) concrete)
    (encodes : Encodes [byte] (.pop target)) (other : Surety.X86.Register.rsp ≠ target)
    (continues : ∀ next, Within env cells values bytes next → next.pc = concrete.pc + 1 →
      (∀ other ≠ .rsp,
        next.registers other = if other = target then value else concrete.registers other) →
      Reaches machine rest next goal) : Reaches machine (rest + 1) concrete goal := by
  obtain ⟨loads, stacked⟩ := within.stacked.pop
  have code := Memory.hasCode_append.mp within.code
  refine encodes.reaches code.1 (.inl within.landed)
    (by simp only [execute, Surety.X86.State.pop, loads]; rfl)
    (continues _ ⟨?_, code.2, rfl⟩ rfl ?_) (Nat.lt_succ_self _)
  · simpa [Surety.X86.State.set, other]
  · simp +contextual [Surety.X86.State.set]

theorem Within.call {packet request offset}
    (within : Within env cells values ((0xe8 :: imm32 offset) ++ bytes) concrete)
    (has : env.world.packet = some packet) (three : values.length = 3)
    (context : concrete.registers .rdi = env.context)
    (asked : (concrete.registers .rdx).toUInt8 = request.code)
    (continues : ∀ called : Processor, called.pc = concrete.pc + 5 + extend32 offset →
      Asks (machine := machine) env.entry called request →
      (∀ other ≠ .rsp, called.registers other = concrete.registers other) →
      (∀ answer (next : Processor), Answers (machine := machine) answer called next →
        Within env cells values bytes next ∧ next.pc = concrete.pc + 5 ∧
          machine.calleeSaved next = machine.calleeSaved concrete ∧ next.registers .rax = answer) →
      goal called) : Reaches machine 1 concrete goal := by
  obtain ⟨new, stores, stacked, kept, below⟩ := within.stacked.push (concrete.pc + 5) has (by omega)
  have code := Memory.hasCode_append.mp within.code
  obtain ⟨returnAddress, popped⟩ := stacked.pop
  refine (encodes_call offset).reaches (rest := 0)
    (after := { concrete.set .rsp (concrete.registers .rsp - 8) with
      pc := concrete.pc + 5 + extend32 offset, memory := new, expectsLandingPad := false })
    code.1 (.inl within.landed)
    (Option.map_eq_some_iff.mpr ⟨_, Option.map_eq_some_iff.mpr ⟨new, stores, rfl⟩, rfl⟩) ?_
    (Nat.lt_succ_self _) below
  refine .done (continues _ (by rfl)
    ⟨by exact context, by exact asked, ?_, Option.isSome_iff_exists.mpr ⟨_, by exact returnAddress⟩,
      by rfl, by exact stacked.stores.intact⟩ (fun _ other => by exact if_neg other) ?_)
  · have depth := stacked.depth
    have := env.frame_bounds
    rw [← UInt64.toNat_inj, UInt64.toNat_mod, UInt64.toNat_mod]
    show (concrete.registers .rsp - 8).toNat % 16 = _ % 16
    rw [List.length_cons] at depth
    omega
  intro _ final ⟨⟨pc, sp, saved, landed⟩, result, keeps⟩
  have pc : final.pc = concrete.pc + 5 := Option.some.inj (pc.symm.trans returnAddress)
  have sp : final.registers .rsp = concrete.registers .rsp - 8 + 8 := sp
  exact ⟨⟨(sp ▸ popped).keeps keeps, pc ▸ keeps.hasCode (kept.hasCode code.2), landed⟩, pc, saved,
    result⟩

theorem arguments_spec (request : Request) :
    ∃ instructions, Assembles (arguments (.of request)) instructions ∧ instructions.length = 2 ∧
      ∀ concrete : Processor,
        (∀ size, request = .bytes size → (concrete.get32 .rax).toNat % 8 = size.bytes) →
        ∃ final, instructions.foldlM execute concrete = some final ∧
          (final.registers .rdx).toUInt8 = request.code ∧
          final.registers .rsi = concrete.registers .rsi ∧
          final.registers .rcx = concrete.registers .rcx ∧
          final.registers .rax = concrete.registers .rax ∧
          (request = .ancillary → final.get32 .r8 = concrete.get32 .rax) := by
  cases request with
  | bytes size =>
    have mask : Encodes [0x83, 0xe2, 7] (.binary .and .dword (.register .rdx) (.immediate 7)) :=
      { decodes _ := rfl }
    refine ⟨_, (encodes_mov .edx .eax).plain.append mask.plain, rfl, fun concrete sized =>
      ⟨_, rfl, ?_, rfl, rfl, rfl, nofun⟩⟩
    simp [← and_size (sized _ rfl), Surety.X86.State.set, Surety.X86.State.get32,
      Surety.X86.Width.truncate, -UInt64.toUInt64_toUInt32]
  | ancillary =>
    have a : Encodes [0x44, 0x8b, 0xc0] (.mov .dword .r8 (.register .rax)) := { decodes _ := rfl }
    have size : Encodes [0xb2, 0] (.movDl 0) := { decodes _ := rfl }
    exact ⟨_, a.plain.append size.plain, rfl, fun _ _ =>
      ⟨_, rfl, toUInt8_merge .., rfl, rfl, rfl, fun _ => UInt32.toUInt32_toUInt64 _⟩⟩

theorem extend32_neg {bytes : Nat} (positive : 0 < bytes) (small : bytes ≤ 2 ^ 31) :
    extend32 (-.ofNat bytes) = -.ofNat bytes := by
  rw [← UInt64.toNat_inj, toNat_extend32]
  simp only [UInt32.toNat_neg, UInt64.toNat_neg, UInt32.toNat_ofNat', UInt64.toNat_ofNat',
    UInt32.size, UInt64.size]
  split <;> omega

theorem length_arguments (errand) : (arguments errand).length = 5 := by cases errand <;> rfl

theorem length_call (errand behind) : (call errand behind).length = 22 := by
  simp [call, imm32, length_arguments]

theorem call_performs {request behind packet offset} {old : State}
    (has : env.world.packet = some packet) (t : old.t = some offset)
    (sized : ∀ size, request = .bytes size → old.a.toNat % 8 = size.bytes)
    (near : behind < maxDistance) :
    CallsBack allocation env 13 (call (.of request) behind) behind packet request offset old
      concrete := by
  intro represents next
  have a : (concrete.registers .rax).toUInt32 = _ := represents.a
  have memory : env.Stores old.cells concrete.memory := represents.memory
  have code := (Memory.hasCode_append (memory := concrete.memory)).mp next.code
  obtain ⟨_, assembles, two, sets⟩ := arguments_spec request
  obtain ⟨ready, executes, asked, rsi, rcx, rax, r8⟩ :=
    sets concrete (by rwa [Surety.X86.State.get32, a])
  obtain ⟨plainly, reaches⟩ :=
    assembles.reaches executes _ code.1 represents.landed
  rw [length_call]
  refine ⟨6, 0 + 1 + 1 + 1 + 1 + 1, by decide,
    reaches.trans (rest := 1 + 1 + 1 + 1) (fun _ there => there ▸ ?_) (by omega)⟩
  have sp : ready.registers .rsp = env.frame := (plainly.registers _ rfl).trans represents.sp
  have context : ready.registers .rdi = env.context :=
    (plainly.registers _ rfl).trans represents.context
  refine Within.push (cells := old.cells) (values := []) (byte := 0x57) (source := .rdi)
    ⟨⟨congrArg UInt64.toNat sp, plainly.memory ▸ memory, nofun⟩,
      by rw [plainly.memory]; exact code.2, plainly.landed.trans represents.landed⟩
    { decodes _ := rfl } has (by decide) fun s₁ within pc₁ same₁ => ?_
  refine within.push (source := .rcx) { decodes _ := rfl } has (by simp)
    fun s₂ within pc₂ same₂ => ?_
  refine within.push (source := .rax) { decodes _ := rfl } has (by simp)
    fun s₃ within pc₃ same₃ => ?_
  have same (other) (kept : other ≠ .rsp) : s₃.registers other = ready.registers other := by
    rw [same₃ _ kept, same₂ _ kept, same₁ _ kept]
  refine within.call (request := request) has rfl (by simp [same, context]) (by simp [same, asked])
    fun called pc asks passed returns => ⟨pc.trans ?_, ⟨asks, ?_, fun ancillary => ⟨?_, ?_⟩⟩, ?_⟩
  · rw [extend32_neg (by omega) (by simp only [maxDistance] at near; omega), pc₃, pc₂, pc₁]
    simp only [UInt64.ofNat_add, length_arguments]
    grind
  · have t : concrete.registers .rsi = _ := represents.t _ t
    show (called.registers .rsi).toUInt32 = _
    rw [passed .rsi nofun, same .rsi nofun, rsi, t, UInt32.toUInt32_toUInt64]
  · show (called.registers .rcx).toUInt32 = _
    rw [passed .rcx nofun, same .rcx nofun, rcx]
    exact represents.x
  · show (called.registers .r8).toUInt32 = _
    rw [passed .r8 nofun, same .r8 nofun]
    exact (r8 ancillary).trans a
  intro s₄ answers
  obtain ⟨within, pc₄, saved, answer⟩ := returns _ _ answers
  clear returns answers passed asks pc
  refine within.pop (target := .rsi) { decodes _ := rfl } nofun fun s₅ within pc₅ same₅ => ?_
  refine within.pop (target := .rcx) { decodes _ := rfl } nofun fun s₆ within pc₆ same₆ => ?_
  refine within.pop (target := .rdi) { decodes _ := rfl } nofun fun s₇ within pc₇ same₇ => ?_
  have answer : s₇.registers .rax = request.answer packet old.draws offset old.x old.a := by
    simp [same₇, same₆, same₅, answer]
  have mask : Encodes [0x83, 0xe6, 0x7f] (.binary .and .dword (.register .rsi) (.immediate 0x7f)) :=
    { decodes _ := rfl }
  have test : Encodes [0x48, 0x85, 0xc0] (.binary .test .qword (.register .rax) (.register .rax)) :=
    { decodes _ := rfl }
  have code := Memory.hasCode_append.mp within.code
  refine mask.reaches (rest := 1) code.1 (.inl within.landed) rfl
    (test.reaches (rest := 0) code.2 (.inl rfl) rfl (.done ⟨?_, ?_⟩) (by omega)) (by omega)
  · refine ⟨congrArg UInt64.toUInt32 answer, ?_, ?_, fun asked outcome known => ?_, ?_, rfl,
      UInt64.toNat_inj.mp within.stacked.depth, ?_, rfl, within.stacked.stores⟩
    · show _ = old.x
      simpa [Surety.X86.State.set, low, same₇, same₆, same₁, rcx] using represents.x
    · rintro _ ⟨⟩
      simp [← and_ticket, Surety.X86.State.set, low, same₇, same₆, same₅, same₂, same₁, rax, a,
        Surety.X86.Width.truncate, -UInt64.toUInt64_toUInt32]
    · obtain ⟨rfl, ⟨⟩⟩ := Option.ite_none_right_eq_some.mp known
      simp [flag, condition, Surety.X86.Condition.holds, Surety.X86.Width.truncate,
        Surety.X86.Width.signBit, Surety.X86.State.set, answer]
    · simp [Surety.X86.State.set, same₇, context]
    · rw [← represents.calleeSaved, ← plainly.calleeSaved]
      simpa [Surety.X86.State.set, same₇, same₆, same₅, same] using saved
  · simp only [Surety.X86.State.set, pc₇, pc₆, pc₅, pc₄, pc₃, pc₂, pc₁, length_arguments,
      List.length]
    grind

end Surety.Jit.X86
