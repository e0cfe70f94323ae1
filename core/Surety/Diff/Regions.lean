module

public import Surety.Spec.Diff

/-! Sets of calls as lists of regions, and the two parts of a listing. -/

@[expose] public section

namespace Surety.Diff

/-- Whether the call lies in one of the regions. -/
def inAny (regions : List Region) (call : Call) : Bool := regions.any (·.contains call)

/-- Whether the second region's bounds lie within the first's. -/
def Region.encloses (outer inner : Region) : Bool :=
  outer.firstArch ≤ inner.firstArch && inner.lastArch ≤ outer.lastArch &&
    outer.firstNumber ≤ inner.firstNumber && inner.lastNumber ≤ outer.lastNumber

/-- Adds a region to the front of a list, as part of the first if their numbers meet. -/
def Region.joinTo (region : Region) : List Region → List Region
  | [] => [region]
  | next :: later =>
    if region.firstArch = next.firstArch ∧ region.lastArch = next.lastArch ∧
        region.firstNumber ≤ next.firstNumber ∧ region.lastNumber ≤ next.lastNumber ∧
        next.firstNumber.toNat ≤ region.lastNumber.toNat + 1 then
      { next with firstNumber := region.firstNumber } :: later
    else region :: next :: later

/-- The same calls in rising order, with neighbours joined. -/
def coalesce (regions : List Region) : List Region :=
  let precedes (a b : Region) : Bool :=
    a.firstArch < b.firstArch || (a.firstArch == b.firstArch && a.firstNumber ≤ b.firstNumber)
  (regions.mergeSort precedes).foldr Region.joinTo []

/-- The changes among findings. -/
def changesIn (found : List Finding) : List Change :=
  found.filterMap fun
    | .change change => some change
    | .undecided _ => none

/-- The calls that findings leave undecided. -/
def undecidedIn (found : List Finding) : List Region :=
  coalesce <| found.filterMap fun
    | .change _ => none
    | .undecided region => some region

end Surety.Diff
