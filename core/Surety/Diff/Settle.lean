module

public import Surety.Compile.Pipeline
public import Surety.Diff.Compare
public import Surety.Diff.Sat
public import Surety.Spec.Encoding

/-!
The final answer of a comparison that decision diagrams could not finish.

Whoever drives the SAT solver hands in evidence, and none of it is trusted. The diagrams are built
again here, policies are compiled here, each example is run, and a certificate counts only for the
query that is put together here.
-/

@[expose] public section

namespace Surety.Diff

open Std.Tactic.BVDecide

/-- What a search for one kind of change came to. -/
structure Search where
  /-- Regions to list, each with a call in it that shows the change. -/
  examples : List (Region × Call) := []
  /-- Regions that were given up on. -/
  abandoned : List Region := []
  /-- A proof that no other undecided call shows the change. -/
  certificate : Option (Array LRAT.IntAction) := none

/-- Looser changes are searched for first, so that no other change of the same call hides one. -/
structure Evidence where
  /-- The search for looser changes. -/
  looser : Search := {}
  /-- The search for any change, among the calls that the first did not list or abandon. -/
  other : Search := {}

/-- How two sides compare. -/
structure Settled where
  /-- Whether they are equivalent. -/
  equivalent : Bool
  /-- Whether the new side is nowhere looser. -/
  nothingLooser : Bool
  /-- The changes that the diagrams found. -/
  changes : List Change
  /-- The changes that the solver found. Calls of their regions may change in other ways too. -/
  solved : List Change
  /-- The calls of which nothing is claimed. -/
  undecided : List Region

/-- The side as a stack, unless it is a policy that does not compile. -/
def Side.filters : Side → Option Stack
  | .stack filters => some filters
  | .policy rules => do
    let bytes ← (Compile.compile rules).toOption
    return [← (Bpf.decode bytes).toOption]

/-- The change that an example shows, if it lies in its region and the change is of this kind. -/
def confirmExample (old new : Side) (kind : Sat.Change) : Region × Call → Option Change
  | (region, witness) =>
    match old.verdict witness, new.verdict witness with
    | .ok before, .ok after =>
      if region.contains witness && kind.holds before after then
        some ⟨region, before, after, witness, false⟩
      else none
    | _, _ => none

/-- Whether no call `within` some regions shows the change, other than those `skipped`. -/
def ruledOut (old new : Side) (change : Sat.Change) (within skipped : List Region)
    (certificate : Option (Array LRAT.IntAction)) : Bool :=
  within.isEmpty || certificate.any fun steps =>
    match old.filters, new.filters with
    | some first, some second =>
      Sat.Query.refutedBy { first, second, change, within, skipped } steps
    | _, _ => false

/-- Compares two sides by diagrams, in about `budget` steps, and what they leave by the evidence. -/
def settle (budget : Nat) (old new : Side) (evidence : Evidence) : Settled :=
  let found := diff budget old new
  let changes := changesIn found
  let left := undecidedIn found
  let looser := evidence.looser.examples.filterMap (confirmExample old new .loosens)
  let other := evidence.other.examples.filterMap (confirmExample old new .differs)
  let skippedFirst := looser.map (·.region) ++ evidence.looser.abandoned
  let skippedLater := other.map (·.region) ++ evidence.other.abandoned
  let allListed :=
    ruledOut old new .differs left (skippedFirst ++ skippedLater) evidence.other.certificate
  let looserListed := (allListed && skippedLater.isEmpty) ||
    ruledOut old new .loosens left skippedFirst evidence.looser.certificate
  let solved := looser ++ other
  let undecided :=
    if allListed && looserListed then evidence.looser.abandoned ++ evidence.other.abandoned
    else left
  { equivalent := changes.isEmpty && solved.isEmpty && undecided.isEmpty
    nothingLooser := looserListed && skippedFirst.isEmpty &&
      changes.all fun change => !change.new.looserThan change.old
    changes, solved, undecided }

end Surety.Diff
