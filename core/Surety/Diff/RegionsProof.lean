module

public import Surety.Diff.Regions

/-! Joining regions keeps their calls, and parting a listing loses no finding. -/

public section

namespace Surety.Diff

variable {call : Call}

theorem Region.contains_of_encloses {outer inner : Region} (encloses : outer.encloses inner)
    (inside : inner.contains call) : outer.contains call := by
  simp only [Region.encloses, Region.contains, Bool.and_eq_true, decide_eq_true_eq,
    UInt32.le_iff_toNat_le] at *
  omega

theorem inAny_joinTo (region : Region) (regions : List Region) :
    inAny (region.joinTo regions) call = inAny (region :: regions) call := by
  fun_cases Region.joinTo region regions
  case case2 next later meet =>
    simp only [inAny, List.any_cons, ← Bool.or_assoc]
    congr 1
    rw [Bool.eq_iff_iff]
    simp only [Region.contains, Bool.or_eq_true, Bool.and_eq_true, decide_eq_true_eq,
      UInt32.le_iff_toNat_le, ← UInt32.toNat_inj] at *
    omega
  all_goals rfl

theorem inAny_coalesce (regions : List Region) :
    inAny (coalesce regions) call = inAny regions call := by
  have joined (regions : List Region) :
      inAny (regions.foldr Region.joinTo []) call = inAny regions call := by
    induction regions with
    | nil => rfl
    | cons region later ih =>
      rw [List.foldr_cons, inAny_joinTo]
      exact congrArg (region.contains call || ·) ih
  exact (joined _).trans (List.mergeSort_perm ..).any_eq

theorem mem_changesIn {found : List Finding} {change : Change} :
    change ∈ changesIn found ↔ .change change ∈ found := by
  simp only [changesIn, List.mem_filterMap]
  grind

theorem inAny_undecidedIn {found : List Finding} {region : Region}
    (listed : .undecided region ∈ found) (inside : region.contains call) :
    inAny (undecidedIn found) call := by
  rw [undecidedIn, inAny_coalesce]
  exact List.any_eq_true.2 ⟨region, List.mem_filterMap.2 ⟨_, listed, rfl⟩, inside⟩

end Surety.Diff
