module

public import Surety.Jit.Risc.RepresentsProof

/-! What is stored below the frame survives a call of the callback. -/

@[expose] public section

namespace Surety.Risc

open Jit (Env frameSize)
open Native (Request)

variable {design : Design} {homes : Homes design} {coding : Coding design}
    {env : Env design.machine}
  {state : Jit.State} {s now : State design.Flags} {cells : UInt32 → Option UInt32}
    {sp value : UInt32}
  {size : Nat} {held : Nat → Option UInt32} {memory new : Memory} {packet : Bpf.Packet}

/-- There are `size` bytes of stack at `sp`, below the cells. `held` gives their words, by
number. -/
structure Spilled (env : Env design.machine) (cells : UInt32 → Option UInt32) (sp : UInt32)
    (size : Nat) (held : Nat → Option UInt32) (memory : Memory) : Prop where
  /-- Those bytes are granted, and below the cells. -/
  room : (env.entry.registers design.sp).toNat ≤ sp.toNat + env.stack ∧
    sp.toNat + size ≤ env.frame.toNat
  /-- The cells. -/
  stores : env.Stores cells memory
  /-- The words. -/
  words : ∀ slot value, held slot = some value → 4 * slot + 4 ≤ size ∧
    memory.loadIn design.order (sp + .ofNat (4 * slot)).toUInt64 4 = some value.toUInt64

namespace Spilled

theorem toNat_slot {slot : Nat} (spilled : Spilled env cells sp size held memory)
    (inside : 4 * slot + 4 ≤ size) :
    (sp + .ofNat (4 * slot)).toUInt64.toNat = sp.toNat + 4 * slot ∧ env.frame.toNat < 2 ^ 32 := by
  have := spilled.room; have := env.frame_bounds.1; have := (env.entry.registers design.sp).toNat_lt
  simp only [UInt32.toNat_toUInt64, UInt32.toNat_add, UInt32.toNat_ofNat'] at *
  omega

theorem load (spilled : Spilled env cells sp size held memory) (slot : Nat)
    (has : held slot = some value) :
    memory.load32 design.order (sp + .ofNat (4 * slot)) 4 = some value := by
  rw [Memory.load32, (spilled.words _ _ has).2]
  simp

/-- An instruction that stores a word there, and leaves the registers of `next`. -/
theorem store {instruction rest post} (spilled : Spilled env cells sp size held now.memory)
    (slot : Nat) (value : UInt32) (next : State design.Flags)
    (executes : design.execute now instruction =
      next.store design.order (sp + .ofNat (4 * slot)) value)
    (after : ∀ memory, Spilled env cells sp size
        (fun other => if other = slot then some value else held other) memory →
      coding.processor.Computes rest { next with memory } post)
    (same : next.memory = now.memory ∧ next.registers design.sp = sp ∧
      next.registers design.reserved = now.registers design.reserved := by simp)
    (inside : 4 * slot + 4 ≤ size := by omega)
    (fits : coding.Encodable instruction ∧ coding.isBranch instruction = false := by simp) :
    coding.processor.Computes (instruction :: rest) now post := by
  have ⟨room, stores, words⟩ := spilled
  have ⟨address, _⟩ := spilled.toNat_slot inside
  have frame : env.frame.toNat + _ = (env.entry.registers design.sp).toNat := env.frame_bounds.1
  obtain ⟨memory, stored, changes, -, loads⟩ :=
    stores.intact.store (sp + .ofNat (4 * slot)).toUInt64
    value.toUInt64 4 (by rw [address]; exact Nat.le_trans room.1 (by omega))
    (by rw [address]; exact Nat.le_trans (by omega) (Nat.le_of_eq frame))
  have keeps := changes.keeps (floor := env.frame) (by omega)
  refine ⟨fits.1, fits.2, { next with memory }, executes.trans ?_,
    ⟨congrArg UInt32.toUInt64 same.2.2, .inr ⟨⟨_, keeps⟩, fun other
      (below : other.toNat < (next.registers design.sp).toNat) => changes.byte _ ?_⟩⟩,
    after _ ⟨room, stores.keeps keeps, fun other _ has => ?_⟩⟩
  · rw [State.store, Memory.store32, same.1]
    exact congrArg (Option.map _) stored
  · rw [same.2.1] at below; omega
  split at has
  · subst other; cases has
    exact ⟨inside, loads.trans (by simp [Nat.mod_eq_of_lt value.toNat_lt])⟩
  · have ⟨inside, loads⟩ := words _ _ has
    have ⟨_, _⟩ := spilled.toNat_slot inside
    exact ⟨inside, Memory.loadIn_of_load loads (changes.load · (by omega) (by omega))⟩

/-- A callee may overwrite the first `lent` bytes. -/
theorem keeps {lent : Nat} (spilled : Spilled env cells sp size held memory)
    (keeps : memory.Keeps new (sp.toUInt64 + .ofNat lent)) (inside : lent ≤ size) :
    Spilled env cells sp size (fun slot => if lent ≤ 4 * slot then held slot else none) new := by
  have ⟨room, stores, words⟩ := spilled
  have := env.frame.toNat_lt
  have floor : (sp.toUInt64 + .ofNat lent).toNat = sp.toNat + lent := by simp; omega
  refine ⟨room, stores.keeps (keeps.mono (UInt64.le_iff_toNat_le.mpr (by omega))),
    fun _ _ has => ?_⟩
  obtain ⟨_, has⟩ := Option.ite_none_right_eq_some.mp has
  have ⟨inside, loads⟩ := words _ _ has
  have ⟨_, _⟩ := spilled.toNat_slot inside
  exact ⟨inside, Memory.loadIn_of_load loads (keeps.load · (by omega) (by omega))⟩

end Spilled

/-- A socket filter has 32 bytes for a call. -/
theorem Represents.spilled (rep : Represents homes env state s)
    (has : env.world.packet = some packet) :
    Spilled env state.cells (s.registers design.sp - 32) 32 (fun _ => none) s.memory ∧
      (s.registers design.sp - 32).toNat % 16 = (env.entry.registers design.sp).toNat % 16 := by
  have := env.frame_bounds; have := env.stack_of_packet has; have sp := rep.sp_bounds
  have := homes.overhead; have := (env.entry.registers design.sp).toNat_lt
  refine ⟨⟨?_, rep.memory, nofun⟩, ?_⟩ <;>
    simp only [Design.depth, UInt32.toNat_sub, UInt32.toNat_toUInt64, UInt32.reduceToNat] at * <;>
    split at sp <;> omega

/-- With the arguments in place, the callback can be called. -/
theorem Represents.calls {request : Request} {offset : UInt32} {afterCall post}
    (rep : Represents homes env state s) (has : env.world.packet = some packet)
    (spilled : Spilled env state.cells (s.registers design.sp - 32) 32 held now.memory)
    (ready : now.registers design.sp = s.registers design.sp - 32 ∧ design.lent ≤ 32 ∧
      (∀ r ∈ design.preserved, now.registers r = s.registers r) ∧
      design.argument now 0 = s.registers homes.context ∧ design.argument now 1 = offset ∧
      (design.argument now 2).toUInt8 = request.code ∧
      (request = .ancillary → design.argument now 3 = state.x ∧ design.argument now 4 = state.a))
    (after : ∀ back : State design.Flags, back.registers design.sp = s.registers design.sp - 32 →
      (∀ r ∈ design.preserved, back.registers r = s.registers r) →
      Spilled env state.cells (s.registers design.sp - 32) 32
        (fun slot => if design.lent ≤ 4 * slot then held slot else none) back.memory →
      request.answer packet state.draws offset state.x state.a =
        joinHalves (back.registers design.wideResult.1) (back.registers design.wideResult.2) →
      coding.processor.Computes afterCall back post) (link address : UInt64) :
    Jit.Requests env state request offset ((now.set design.link link.toUInt32).at address) ∧
      ∀ back, Native.Answers (machine := design.machine)
        (request.answer packet state.draws offset state.x state.a)
        ((now.set design.link link.toUInt32).at address) back →
        coding.processor.Computes afterCall back post := by
  obtain ⟨sp, lent, preserved, context, passed, code, registers⟩ := ready
  have same (r)
      (member : r ∈ design.sp :: design.reserved :: (design.arguments ++ design.preserved)) :
      (now.set design.link link.toUInt32).registers r = now.registers r :=
    if_neg fun is : r = design.link => homes.linked (is ▸ member)
  rw [← same _ (.head _)] at sp
  have argument (index) : design.argument ((now.set design.link link.toUInt32).at address) index =
      design.argument now index := by
    unfold Design.argument
    split
    · exact same _ (by simp [List.mem_of_getElem? ‹_›])
    · exact congrArg (fun sp => (now.memory.load32 _ sp 4).getD 0) (same _ (.head _))
  refine ⟨⟨⟨Eq.trans (by simp [argument, context]) rep.context, by simpa [argument], ?_, rfl, rfl,
    spilled.stores.intact⟩, by simpa [argument], by simpa [argument]⟩,
    fun back ⟨⟨_, restored, saved, _⟩, answer, keeps⟩ => ?_⟩
  · have := (rep.spilled has).2
    simp only [← UInt64.toNat_inj, UInt64.toNat_mod, UInt32.toNat_toUInt64, sp]
    exact this
  replace restored : back.registers design.sp = s.registers design.sp - 32 := by
    simpa only [UInt64.add_zero, Machine.wrap, WordSize.wrap_bits32, UInt32.toUInt32_toUInt64,
      UInt32.toUInt64_inj, sp] using restored
  refine after back restored (fun r member => ?_)
    (spilled.keeps (restored ▸ keeps) lent) answer.symm
  exact (List.map_inj_left.mp saved _ member).trans ((same _ (by simp [member])).trans
    (preserved _ member))

end Surety.Risc
