module

public import Surety.Diff.CompareProof
public import Surety.Diff.SatProof

/-! # Comparing policies and filters -/

public section

namespace Surety

open Bpf

/-!
## Comparing policies and filters, by decision diagrams

For any two sides and any budget. `Diff.diff`, `Diff.equivalent` and `Diff.nothingLooser` are the
functions that the binary calls.
-/

section

open Diff

variable {budget : Nat} {old new : Side}

/-- If the answer is "equivalent", Linux does the same under both sides on every 64-byte input. -/
theorem equivalent_sides_agree (answer : equivalent (diff budget old new)) (call : Call) :
    old.verdict call = new.verdict call :=
  verdict_eq_of_equivalent answer call

/-- If the answer is "nothing is looser", no call gets a looser action. -/
theorem passed_side_is_no_looser (answer : nothingLooser (diff budget old new)) {call : Call}
    {before after : Action} (isOld : old.verdict call = .ok before)
    (isNew : new.verdict call = .ok after) : after.looserThan before = false :=
  not_looser_of_nothingLooser answer isOld isNew

/-- So a call that could neither run nor report success still cannot. -/
theorem passed_side_keeps_denials (answer : nothingLooser (diff budget old new)) {call : Call}
    {before after : Action} (isOld : old.verdict call = .ok before)
    (isNew : new.verdict call = .ok after) (denied : ¬before.maySucceed) : ¬after.maySucceed :=
  mt (maySucceed_of_not_looser (not_looser_of_nothingLooser answer isOld isNew)) denied

/-- Every call that the sides treat differently lies in the region of a listed change with just its
two actions, or in a region listed as undecided. -/
theorem every_difference_is_listed {call : Call} (differs : old.verdict call ≠ new.verdict call) :
    ∃ finding ∈ diff budget old new, finding.Covers old new call :=
  (diff_accounts budget old new call).complete trivial differs

/-- A listed change happens on its witness, and on its whole region if it says so. -/
theorem every_listed_change_is_real {change : Diff.Change}
    (listed : .change change ∈ diff budget old new) :
    change.old ≠ change.new ∧ change.Includes old new change.witness ∧
      (change.always → ∀ call, change.region.contains call → change.Includes old new call) :=
  have sound call := (diff_accounts budget old new call).sound change listed
  ⟨(sound change.witness).differs, (sound change.witness).witnessed,
    fun always call => (sound call).whole always⟩

end

/-! ## Comparing stacks of filters, by a SAT solver's certificate -/

/-- If the checker accepts a certificate that two stacks never differ, they give one verdict on
every call outside the skipped regions. -/
theorem certified_stacks_agree {first second : Stack} {skipped certificate} (call : Call)
    (accepted : Sat.Query.refutedBy ⟨first, second, .differs, skipped⟩ certificate)
    (outside : ∀ arch numbers, (arch, numbers) ∈ skipped →
      ¬(call.arch = arch ∧ numbers.first ≤ call.number ∧ call.number ≤ numbers.last)) :
    ∃ verdict, first.verdict call = .ok verdict ∧ second.verdict call = .ok verdict := by
  obtain ⟨before, after, old, new, same⟩ := Sat.Query.refutedBy_sound accepted call outside
  exact ⟨before, old, (by simpa [Sat.Change.holds] using same : before = after) ▸ new⟩

/-- If it accepts one that the second stack is never looser, it is looser on no such call. -/
theorem certified_stack_is_no_looser {first second : Stack} {skipped certificate} (call : Call)
    (accepted : Sat.Query.refutedBy ⟨first, second, .loosens, skipped⟩ certificate)
    (outside : ∀ arch numbers, (arch, numbers) ∈ skipped →
      ¬(call.arch = arch ∧ numbers.first ≤ call.number ∧ call.number ≤ numbers.last)) :
    ∃ before after, first.verdict call = .ok before ∧ second.verdict call = .ok after ∧
      after.looserThan before = false :=
  Sat.Query.refutedBy_sound accepted call outside

end Surety
