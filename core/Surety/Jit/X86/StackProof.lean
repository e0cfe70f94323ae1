module

public import Surety.Jit.X86.StepProof

/-! What is pushed below the frame can be popped again. -/

@[expose] public section

namespace Surety.Jit.X86

open Surety.X86 (machine execute extend8 Convention)

variable {convention : Convention} {env : Env (machine convention)} {values more : List UInt64}
  {sp value floor : UInt64} {memory new : Memory} {concrete : Processor}
  {cells : UInt32 → Option UInt32}

/-- These words lie from `sp` up to the frame. -/
def Stacked (env : Env (machine convention)) (memory : Memory) : List UInt64 → UInt64 → Prop
  | [], sp => sp = env.frame
  | value :: rest, sp =>
    memory.load sp convention.word.bytes = some (convention.word.wrap value) ∧
      sp.toNat + convention.word.bytes ≤ env.frame.toNat ∧
      Stacked env memory rest (sp + .ofNat convention.word.bytes)

namespace Stacked

theorem depth (stacked : Stacked env memory values sp) :
    sp.toNat + convention.word.bytes * values.length = env.frame.toNat := by
  induction values generalizing sp with
  | nil => exact congrArg UInt64.toNat stacked
  | cons _ _ ih =>
    have ⟨_, _, rest⟩ := stacked
    have := ih rest; have := env.frame.toNat_lt
    simp only [UInt64.toNat_add, UInt64.toNat_ofNat', List.length_cons, Nat.mul_succ] at *
    omega

theorem fits (stacked : Stacked env memory values sp) : convention.word.wrap sp = sp :=
  env.wrap_stack (by have := stacked.depth; have := env.frame_bounds; omega)

/-- Only the bytes from `sp` to the frame matter. -/
theorem congr (stacked : Stacked env memory values sp) (readable : new.readable = memory.readable)
    (same : ∀ address : UInt64, sp.toNat ≤ address.toNat → address.toNat < env.frame.toNat →
      memory.readable address → new.byte address = memory.byte address) :
    Stacked env new values sp := by
  induction values generalizing sp with
  | nil => exact stacked
  | cons _ _ ih =>
    have ⟨loads, below, rest⟩ := stacked
    have := env.frame.toNat_lt
    refine ⟨Memory.load_congr loads readable fun _ _ => same _ ?_ ?_, below,
      ih rest fun _ above => same _ (Nat.le_trans ?_ above)⟩ <;>
      simp only [UInt64.toNat_add, UInt64.toNat_ofNat'] <;> omega

theorem keeps (stacked : Stacked env memory values sp) (keeps : memory.Keeps new floor)
    (above : floor.toNat ≤ sp.toNat) : Stacked env new values sp :=
  stacked.congr keeps.readable fun _ _ _ granted =>
    keeps.byte _ (.inl granted) fun _ => UInt64.le_iff_toNat_le.mpr (by omega)

theorem drop (stacked : Stacked env memory (more ++ values) sp) :
    Stacked env memory values (sp + .ofNat (convention.word.bytes * more.length)) := by
  induction more generalizing sp with
  | nil => simpa using stacked
  | cons _ _ ih =>
    rw [List.length_cons, Nat.mul_succ, Nat.add_comm, UInt64.ofNat_add, ← UInt64.add_assoc]
    exact ih stacked.2.2

theorem get {index} (stacked : Stacked env memory values sp) (found : values[index]? = some value) :
    memory.load (sp + .ofNat (convention.word.bytes * index)) convention.word.bytes =
      some (convention.word.wrap value) := by
  obtain ⟨inside, rfl⟩ := List.getElem?_eq_some_iff.mp found
  rw [← List.take_append_drop index values, List.drop_eq_getElem_cons inside] at stacked
  simpa only [List.length_take_of_le (Nat.le_of_lt inside)] using stacked.drop.1

end Stacked

/-- The processor has pushed these words below a frame that holds the cells. -/
structure Pushed (env : Env (machine convention)) (cells : UInt32 → Option UInt32)
    (values : List UInt64) (concrete : Processor) : Prop where
  /-- The words. -/
  stacked : Stacked env concrete.memory values (concrete.registers .rsp)
  /-- The cells. -/
  stores : env.Stores cells concrete.memory
  /-- No landing pad is expected. -/
  landed : concrete.expectsLandingPad = false

theorem Pushed.plainly {after} (pushed : Pushed env cells values concrete)
    (plainly : Plainly concrete after) : Pushed env cells values after :=
  ⟨plainly.memory ▸ plainly.registers .rsp rfl ▸ pushed.stacked, plainly.memory ▸ pushed.stores,
    plainly.landed.trans pushed.landed⟩

/-- The stack has room for so many words below the frame. -/
def HasRoom (env : Env (machine convention)) (words : Nat) : Prop :=
  frameSize env.world.cells + convention.word.bytes * words ≤ env.stack

theorem HasRoom.mono {few many} (room : HasRoom env many) (le : few ≤ many) : HasRoom env few :=
  Nat.le_trans (Nat.add_le_add_left (Nat.mul_le_mul_left _ le) _) room

theorem Pushed.push (pushed : Pushed env cells values concrete) (value : UInt64)
    (room : HasRoom env (values.length + 1)) : ∃ next : Processor,
      (∀ pc, Surety.X86.State.push convention.word
        { concrete with pc, expectsLandingPad := false } value =
          some { next with pc, expectsLandingPad := false }) ∧
      Tidy (machine convention) concrete next ∧ Pushed env cells (value :: values) next ∧
      ∀ other ≠ .rsp, next.registers other = concrete.registers other := by
  have ⟨stacked, stores, landed⟩ := pushed
  have := stacked.depth; have := env.frame_bounds; have := convention.word.bytes_eq
  rw [HasRoom, Nat.mul_succ] at room
  generalize lowered : concrete.registers .rsp - .ofNat convention.word.bytes = sp
  have lower : sp.toNat + convention.word.bytes = (concrete.registers .rsp).toNat := by
    simp only [← lowered, UInt64.toNat_sub, UInt64.toNat_ofNat']; omega
  obtain ⟨memory, stored, changes, -, loads⟩ :=
    stores.intact.store sp value convention.word.bytes (by omega) (by omega)
  have keeps := changes.keeps (Nat.le_of_eq lower)
  refine ⟨{ concrete.set .rsp sp with memory }, fun _ => ?_,
    ⟨rfl, .inr ⟨⟨_, keeps⟩, fun _ below => changes.byte _ (.inl below)⟩⟩,
    ⟨⟨loads.trans ?_, by show sp.toNat + _ ≤ _; omega, ?_⟩,
      stores.keeps (keeps.mono (UInt64.le_iff_toNat_le.mpr (by omega))), landed⟩,
    fun _ other => if_neg other⟩
  · simp only [Surety.X86.State.push, lowered, show convention.word.wrap sp = sp from
      env.wrap_stack (by omega)]
    exact Option.map_eq_some_iff.mpr ⟨_, stored, rfl⟩
  · rw [← WordSize.toNat_wrap, UInt64.ofNat_toNat]
  · show Stacked _ _ _ (sp + _)
    rw [← lowered, UInt64.sub_add_cancel]
    exact stacked.keeps keeps (Nat.le_refl _)

/-- Whether `pushes` and `pops` can have the register. -/
def isSaveable (register : Surety.X86.Register) : Bool := register.ctorIdx < 8 ∧ register ≠ .rsp

theorem encodes_push {word source} (saveable : isSaveable source) :
    Encodes word (pushes [source]) (.push source) ∧ Encodes word (pops [source]) (.pop source) ∧
      source ≠ .rsp := by
  cases source <;> first
    | exact absurd saveable (by decide)
    | exact ⟨⟨fun _ => rfl, by decide⟩, ⟨fun _ => rfl, by decide⟩, by decide⟩

theorem Pushed.pushes (pushed : Pushed env cells values concrete)
    (sources : List Surety.X86.Register)
    (saveable : sources.all isSaveable) (room : HasRoom env (values.length + sources.length)) :
    (mover convention).Does sources.length (pushes sources) concrete fun final =>
      Pushed env cells ((sources.map concrete.registers).reverse ++ values) final ∧
        ∀ other ≠ .rsp, final.registers other = concrete.registers other := by
  induction sources generalizing values concrete with
  | nil => exact .nil ⟨pushed, fun _ _ => rfl⟩
  | cons source rest ih =>
    rw [List.all_cons, Bool.and_eq_true] at saveable
    obtain ⟨next, executes, tidy, pushed, same⟩ :=
      pushed.push (concrete.registers source) (room.mono (by simp))
    have others : rest.map next.registers = rest.map concrete.registers :=
      List.map_congr_left fun _ member =>
        same _ (encodes_push (word := .bits32) (List.all_eq_true.mp saveable.2 _ member)).2.2
    rw [List.length_cons, Nat.add_comm]
    refine ((encodes_push saveable.1).1.does (post := (· = next)) executes tidy rfl).append
      (second := X86.pushes rest) ?_
    rintro _ rfl
    exact (ih pushed saveable.2 (room.mono (by simp; omega))).mono fun final ⟨pushed, still⟩ =>
      ⟨by simpa [others] using pushed, fun _ other => (still _ other).trans (same _ other)⟩

theorem Pushed.pop {post} (pushed : Pushed env cells (value :: values) concrete) (target)
    {rest steps} (after : ∀ next, Pushed env cells values next →
      (∀ other ≠ .rsp, next.registers other =
        if other = target then convention.word.wrap value else concrete.registers other) →
      (mover convention).Does steps rest next post) (saveable : isSaveable target := by rfl) :
    (mover convention).Does (1 + steps) (pops [target] ++ rest) concrete post := by
  have ⟨_, encodes, other⟩ := encodes_push (word := convention.word) saveable
  have ⟨loads, _, stacked⟩ := pushed.stacked
  let next := (concrete.set .rsp
    (concrete.registers .rsp + .ofNat convention.word.bytes)).set target
    (convention.word.wrap value)
  refine (encodes.does (post := (· = next)) (before := concrete) (after := next) (fun _ => ?_)
    ⟨rfl, .inl rfl⟩ rfl).append fun _ is => is ▸ after next ⟨?_, pushed.stores, pushed.landed⟩ ?_
  · simp only [execute, Surety.X86.State.pop, pushed.stacked.fits, loads, stacked.fits]; rfl
  · simpa [next, Surety.X86.State.set, other.symm]
  · simp +contextual [next, Surety.X86.State.set]

/-- Moves the stack pointer, unless by nothing. -/
theorem adjust_does {amount : Nat} (grow : Bool) (small : amount ≤ 64)
    (is : sp = if grow then concrete.registers .rsp - .ofNat amount
      else concrete.registers .rsp + .ofNat amount) (fits : convention.word.wrap sp = sp) :
    (mover convention).Does (min amount 1) (adjust convention.word grow amount) concrete
      fun final =>
      final.registers .rsp = sp ∧ final.memory = concrete.memory ∧
        final.expectsLandingPad = concrete.expectsLandingPad ∧
        ∀ other ≠ .rsp, final.registers other = concrete.registers other := by
  unfold adjust
  split
  next zero => exact .nil ⟨by simp [is, zero], rfl, rfl, fun _ _ => rfl⟩
  have extended : extend8 (.ofNat amount) = .ofNat amount := by
    rw [← UInt64.toNat_inj, toNat_extend8, UInt8.toNat_ofNat', UInt64.toNat_ofNat']
    split <;> omega
  have encodes : Encodes convention.word
      (wide convention.word [0x83, if grow then 0xec else 0xc4, .ofNat amount])
      (.binary (if grow then .sub else .add) (widthOf convention.word) (.register .rsp)
        (.immediate (.ofNat amount))) := by
    rw [← extended]
    cases grow <;> cases convention.word <;> exact ⟨fun _ => rfl, by simp [wide]⟩
  rw [Nat.min_eq_right (by omega)]
  have executes :
      ∃ flags, ∀ pc, execute convention.word { concrete with pc, expectsLandingPad := false }
      (.binary (if grow then .sub else .add) (widthOf convention.word) (.register .rsp)
        (.immediate (.ofNat amount))) =
      some { concrete.set .rsp (convention.word.wrap sp) with
        pc, flags, expectsLandingPad := false } := by
    have subtracts (a b : UInt64) :
        convention.word.wrap (a - convention.word.wrap b) = convention.word.wrap (a - b) := by
      cases convention.word <;>
        simp only [WordSize.wrap, UInt64.toUInt32_sub, UInt32.toUInt32_toUInt64]
    cases grow <;>
      simp [execute, Surety.X86.State.read, Surety.X86.BinaryOp.apply, truncate_widthOf, -widthOf,
        is, subtracts, Surety.X86.State.set]
  obtain ⟨flags, executes⟩ := executes
  exact encodes.does (after := { concrete.set .rsp _ with flags }) executes ⟨rfl, .inl rfl⟩
    ⟨fits, rfl, rfl, fun _ other => if_neg other⟩

theorem length_adjust {word grow amount} :
    min amount 1 ≤ (adjust word grow amount).length ∧ (adjust word grow amount).length ≤ 4 := by
  unfold adjust wide
  repeat' split
  all_goals simp <;> omega

end Surety.Jit.X86
