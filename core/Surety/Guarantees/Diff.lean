module

public import Surety.Diff.CompareProof
public import Surety.Diff.SatProof
public import Surety.Diff.SettleProof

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

/-!
## Comparing policies and filters, with a SAT solver's help

For any two sides, any budget and any evidence, however it was made. `Diff.settle` is the function
that the binary calls where the diagrams leave calls undecided.
-/

section

open Diff

variable {budget : Nat} {old new : Side} {evidence : Evidence} {call : Call} {before after : Action}

/-- If the answer is "equivalent", Linux does the same under both sides on every 64-byte input. -/
theorem settled_sides_agree (answer : (settle budget old new evidence).equivalent) (call : Call) :
    old.verdict call = new.verdict call :=
  settle_equivalent answer call

/-- If the answer is "nothing is looser", no call gets a looser action. -/
theorem settled_side_is_no_looser (answer : (settle budget old new evidence).nothingLooser)
    (isOld : old.verdict call = .ok before) (isNew : new.verdict call = .ok after) :
    after.looserThan before = false :=
  settle_nothingLooser answer isOld isNew

/-- So a call that could neither run nor report success still cannot. -/
theorem settled_side_keeps_denials (answer : (settle budget old new evidence).nothingLooser)
    (isOld : old.verdict call = .ok before) (isNew : new.verdict call = .ok after)
    (denied : ¬before.maySucceed) : ¬after.maySucceed :=
  mt (maySucceed_of_not_looser (settle_nothingLooser answer isOld isNew)) denied

/-- Every call that the sides treat differently is part of a change that the diagrams found, or lies
in the region of one that the solver found, or is listed as undecided. -/
theorem settled_difference_is_listed (differs : old.verdict call ≠ new.verdict call) :
    let answer := settle budget old new evidence
    (∃ change ∈ answer.changes, change.Includes old new call) ∨
      (∃ change ∈ answer.solved, change.region.contains call) ∨ inAny answer.undecided call :=
  settle_lists differs

/-- Every call that gets a looser action lies in the region of a change that is listed as looser, or
is listed as undecided. -/
theorem settled_loosening_is_listed (isOld : old.verdict call = .ok before)
    (isNew : new.verdict call = .ok after) (looser : after.looserThan before) :
    let answer := settle budget old new evidence
    (∃ change ∈ answer.changes ++ answer.solved,
      change.region.contains call ∧ change.new.looserThan change.old) ∨
      inAny answer.undecided call :=
  settle_lists_looser isOld isNew looser

/-- A listed change happens on its witness. -/
theorem settled_change_is_real {change : Diff.Change} :
    let answer := settle budget old new evidence
    change ∈ answer.changes ++ answer.solved →
      change.old ≠ change.new ∧ change.Includes old new change.witness := fun listed =>
  (List.mem_append.1 listed).elim
    (fun listed => (every_listed_change_is_real (settle_changes.1 listed)).imp_right And.left)
    settle_solved

end

/-! ## Comparing stacks of filters, by a SAT solver's certificate -/

/-- If the checker accepts a certificate that two stacks never differ, they give one verdict on
every call that was asked about and not skipped. -/
theorem certified_stacks_agree {first second : Stack} {within skipped certificate} (call : Call)
    (accepted : Sat.Query.refutedBy ⟨first, second, .differs, within, skipped⟩ certificate)
    (inside : Diff.inAny within call) (outside : Diff.inAny skipped call = false) :
    ∃ verdict, first.verdict call = .ok verdict ∧ second.verdict call = .ok verdict := by
  obtain ⟨before, after, old, new, same⟩ := Sat.Query.refutedBy_sound accepted call inside outside
  exact ⟨before, old, (by simpa [Sat.Change.holds] using same : before = after) ▸ new⟩

/-- If it accepts one that the second stack is never looser, it is looser on no such call. -/
theorem certified_stack_is_no_looser {first second : Stack} {within skipped certificate}
    (call : Call)
    (accepted : Sat.Query.refutedBy ⟨first, second, .loosens, within, skipped⟩ certificate)
    (inside : Diff.inAny within call) (outside : Diff.inAny skipped call = false) :
    ∃ before after, first.verdict call = .ok before ∧ second.verdict call = .ok after ∧
      after.looserThan before = false :=
  Sat.Query.refutedBy_sound accepted call inside outside

end Surety
