module

public import Surety.Jit.X86.StackProof

/-! How an x86 state stands for a filter's, and that plain instructions keep it so. -/

@[expose] public section

namespace Surety.Jit.X86

open Surety.X86 (machine execute Flags Convention)

/-- What the flags say of a condition. -/
def flag (flags : Flags) (asked : Condition) : Option Bool :=
  ((condition asked).1.holds flags).map (· != (condition asked).2)

variable {convention : Convention} {env : Env (machine convention)} {old new : State}
  {concrete after : Processor} {bytes : List UInt8}

/-- The caller's values that the prologue has pushed, from the latest. -/
def borrowedValues (env : Env (machine convention)) : List UInt64 :=
  ((borrowed convention.word).map env.entry.registers).reverse

/-- The caller's registers that the code never uses are the same in both states. -/
def Untouched (word : WordSize) (before after : Processor) : Prop :=
  ∀ register ∈ Surety.X86.preserved word, register ∉ borrowed word →
    word.wrap (after.registers register) = word.wrap (before.registers register)

theorem Untouched.carry {word entry} (untouched : Untouched word entry concrete)
    (same : ∀ register, isScratch register = false → register ≠ .rsp → register ≠ .rdi →
      after.registers register = concrete.registers register) : Untouched word entry after :=
  fun register member unused => by
    have ⟨kept, sp, context⟩ : isScratch register = false ∧ register ≠ .rsp ∧ register ≠ .rdi := by
      revert register; cases word <;> decide
    rw [same _ kept sp context, untouched _ member unused]

/-- Where the back end keeps things. -/
abbrev allocation (convention : Convention) : Allocation (machine convention) where
  register state register := state.registers (low register).register
  context state := state.registers .rdi
  link _ := 0
  flag state := flag state.flags
  sp env := env.frame - .ofNat (convention.word.bytes * (borrowed convention.word).length)
  Preserves env state := Untouched convention.word env.entry state ∧
    Stacked env state.memory (borrowedValues env) (state.registers .rsp)

theorem keeps : (mover convention).Keeps (allocation convention) :=
  fun _ represents => { represents with landed := rfl }

/-- The processor's registers and flags hold the filter's. -/
def Holds (state : State) (concrete : Processor) : Prop :=
  (concrete.registers .rax).toUInt32 = state.a ∧ (concrete.registers .rcx).toUInt32 = state.x ∧
    (∀ value, state.t = some value → concrete.registers .rsi = value.toUInt64) ∧
    ∀ asked outcome, state.flags asked = some outcome → flag concrete.flags asked = some outcome

theorem _root_.Surety.Jit.Represents.pushed
    (represents : Represents (allocation convention) env old concrete) :
    Pushed env old.cells (borrowedValues env) concrete :=
  ⟨represents.calleeSaved.2, represents.memory, represents.landed⟩

theorem Pushed.represents (pushed : Pushed env new.cells (borrowedValues env) concrete)
    (holds : Holds new concrete) (context : concrete.registers .rdi = env.context)
    (untouched : Untouched convention.word env.entry concrete) :
    Represents (allocation convention) env new concrete := by
  have ⟨a, x, t, flags⟩ := holds
  refine ⟨a, x, t, flags, context, rfl, ?_, ⟨untouched, pushed.stacked⟩, pushed.landed,
    pushed.stores⟩
  have := Stacked.drop (values := []) ((List.append_nil (borrowedValues env)).symm ▸ pushed.stacked)
  exact UInt64.eq_sub_iff_add_eq.mpr (by simpa only [borrowedValues, List.length_reverse,
    List.length_map] using show _ = env.frame from this)

/-- An operation that is a run of plain instructions. -/
theorem Assembles.performsIn {instructions steps}
    (assembles : Assembles convention.word bytes instructions) (cells : new.cells = old.cells)
    (executes : Represents (allocation convention) env old concrete → Holds old concrete →
      ∃ final, instructions.foldlM (execute convention.word) concrete = some final ∧
        Holds new final)
    (few : instructions.length ≤ steps) :
    PerformsIn (allocation convention) env steps bytes old new concrete := by
  refine Mover.Keeps.performs keeps fun represents => ?_
  obtain ⟨final, executes, holds⟩ :=
    executes represents ⟨represents.a, represents.x, represents.t, represents.flags⟩
  refine (assembles.does executes).mono ?_ few
  rintro _ ⟨rfl, plainly⟩
  exact (cells ▸ represents.pushed.plainly plainly).represents holds
    ((plainly.registers _ rfl).trans represents.context)
    (represents.calleeSaved.1.carry fun _ kept _ _ => plainly.registers _ kept)

theorem Assembles.performs {instructions} (assembles : Assembles convention.word bytes instructions)
    (cells : new.cells = old.cells)
    (executes : Represents (allocation convention) env old concrete → Holds old concrete →
      ∃ final, instructions.foldlM (execute convention.word) concrete = some final ∧
        Holds new final) : Performs (allocation convention) env bytes old new concrete :=
  assembles.performsIn cells executes assembles.length_le

end Surety.Jit.X86
