module

public import Surety.Hive.CheckProof

/-!
# Isolated eBPF

For any code that the checker accepts, wherever the kernel puts it, from any state that the entry
sets up, and whatever helpers return or other processors write. `Program.flaw` is the function that
the helper calls.
-/

public section

namespace Surety

open Arm64 Hive

variable {world : World} {state later : State}
variable (accepted : world.flaw = none) (separate : world.IsSeparate) (reached : world.Reaches state)
include accepted separate reached

/-- The next instruction is one of the program's own, and one that the specification describes. -/
theorem checked_code_is_what_runs : world.IsOwn state.pc ∧ (Extended.next state).isSome := by
  have ⟨_, checked⟩ := Program.checked_of_flaw accepted
  have ⟨index, here⟩ := reached.at checked separate
  have ⟨_, _, _, next, _⟩ := here.found checked
  exact ⟨⟨index, here.inside, here.pc⟩, by rw [next]; rfl⟩

/-- It would do just the same if all memory were unmapped but for the window with its guards, and,
for reading, the listed fields of the run record. So it accesses nothing else. -/
theorem checked_code_keeps_to_its_memory :
    Extended.step (world.confine state) = (Extended.step state).map world.confine := by
  have ⟨_, checked⟩ := Program.checked_of_flaw accepted
  have ⟨_, here⟩ := reached.at checked separate
  exact here.step_confine checked

/-- It writes no reserved register, and adds no fuel. -/
theorem checked_code_keeps_reserved_registers (ran : Extended.step state = some later) :
    (∀ r ∈ reserved, later.registers r = state.registers r) ∧ fuel later ≤ fuel state := by
  have ⟨_, checked⟩ := Program.checked_of_flaw accepted
  have ⟨_, here⟩ := reached.at checked separate
  exact (here.step checked separate ran).imp id And.left

/-- It leads to one of the program's instructions, to a listed helper that is to return to one, or
to the exit. -/
theorem checked_code_branches_as_listed (ran : Extended.step state = some later) :
    world.IsOwn later.pc ∨ world.IsHelper later.pc ∧ world.IsOwn (later.registers 30) ∨
      later.pc = world.exit := by
  have ⟨_, checked⟩ := Program.checked_of_flaw accepted
  have ⟨_, here⟩ := reached.at checked separate
  obtain ⟨target, there, -⟩ | ⟨isHelper, link, resumes⟩ | ⟨exits⟩ := (here.step checked separate ran).2.2.2
  · exact .inl ⟨target, there.inside, there.pc⟩
  · exact .inr (.inl ⟨isHelper, _, resumes.1, link.trans address_succ⟩)
  · exact .inr (.inr exits)

/-- A cycle of `count` instructions spends at least that much fuel. -/
theorem checked_code_pays_for_cycles {count : Nat} (runs : world.Runs count state later)
    (again : later.pc = state.pc) : fuel later + count ≤ fuel state := by
  have ⟨_, checked⟩ := Program.checked_of_flaw accepted
  have ⟨_, here⟩ := reached.at checked separate
  exact here.cycle checked separate runs again

/-- Once the fuel is negative, this instruction or the next raises an exception. -/
theorem checked_code_traps_without_fuel (debt : fuel state < 0) :
    (Extended.step state).bind Extended.step = none := by
  have ⟨_, checked⟩ := Program.checked_of_flaw accepted
  have ⟨_, here⟩ := reached.at checked separate
  exact Option.bind_eq_none_iff.2 fun _ ran => here.stops checked separate debt ran

end Surety
