module

public import Surety.Elaborate.ConditionsProof
public import Surety.Elaborate.Hidden

/-! A hidden call is no laxer than any direct call that it can stand for, and others are
untouched. -/

public section

namespace Surety.Elaborate

variable {abi : Abi} {call direct : Call} {table : Table} {treatment : Treatment} {route : Route}
  {passes : Clause → Bool} {default : Action}

private theorem laxity_foldl (possible : Action → Bool) (actions : List Action)
    (start action : Action)
    (reached : start.laxity ≤ action.laxity ∨ action ∈ actions ∧ possible action) :
    (actions.foldl (fun best it => if it.laxity < best.laxity && possible it then it else best)
      start).laxity ≤ action.laxity := by
  induction actions generalizing start with
  | nil => simpa using reached
  | cons first rest ih => exact ih _ (by grind)

private theorem laxity_strictest (table : Table) (made : abi.Makes direct) :
    (table.strictest abi).action.laxity ≤ (table.onArguments abi direct).laxity := by
  rw [← Table.action_answerTo]
  refine laxity_foldl _ _ _ _
    (.inr ⟨List.mem_eraseDups.2 (List.mem_map_of_mem table.answerTo_mem), ?_⟩)
  cases excluded : impossible abi _ _
  · simp
  · simpa using not_holds_of_impossible made excluded

private theorem firstOf_insertBefore_other {yields : Clause → Bool} {added : Clause}
    (clauses : List Clause) (other : passes added = false) :
    firstOf passes default (insertBefore yields added clauses) =
      firstOf passes default clauses := by
  induction clauses <;> grind [insertBefore, firstOf]

private theorem mem_insertBefore {yields : Clause → Bool} {added clause : Clause}
    (clauses : List Clause) :
    clause ∈ insertBefore yields added clauses ↔ clause = added ∨ clause ∈ clauses := by
  induction clauses <;> grind [insertBefore]

private abbrev insertAll (guards : List (Clause × (Clause → Bool))) (clauses : List Clause) :=
  guards.foldl (fun clauses guard => insertBefore guard.2 guard.1 clauses) clauses

private theorem firstOf_insertAll_others {guards : List (Clause × (Clause → Bool))}
    (clauses : List Clause) (others : ∀ guard ∈ guards, passes guard.1 = false) :
    firstOf passes default (insertAll guards clauses) = firstOf passes default clauses := by
  induction guards generalizing clauses with
  | nil => rfl
  | cons guard rest ih =>
    exact (ih _ fun _ member => others _ (.tail _ member)).trans
      (firstOf_insertBefore_other _ (others _ (.head _)))

/-- The only guard that passes decides, if every clause that passes yields to it or agrees. -/
private theorem firstOf_insertAll {guards : List (Clause × (Clause → Bool))} {added : Clause}
    {yields : Clause → Bool} (clauses : List Clause) (selected : passes added)
    (only : ∀ guard ∈ guards, passes guard.1 → guard = (added, yields))
    (clear : ∀ clause ∈ clauses, passes clause →
      yields clause ∨ clause.answer.action = added.answer.action)
    (present : (added, yields) ∈ guards ∨ firstOf passes default clauses = added.answer.action) :
    firstOf passes default (insertAll guards clauses) = added.answer.action := by
  induction guards generalizing clauses with
  | nil => simpa using present
  | cons guard rest ih =>
    have own := only guard (.head _)
    refine ih _ (fun _ member => only _ (.tail _ member)) (by grind [mem_insertBefore]) ?_
    cases passed : passes guard.1
    · rw [firstOf_insertBefore_other _ passed]; grind
    · right
      rw [own passed]
      clear present ih
      induction clauses <;> grind [insertBefore, firstOf]

private theorem matches_guard {guard} (h : table.guard abi treatment route = some guard) :
    guard.1.matches abi call = route.selects abi call := by
  simp only [Table.guard] at h
  repeat' split at h
  all_goals cases h
  all_goals simp only [Clause.matches, covers_single, Route.selects]

theorem Table.verdict_guardHidden_of_visible
    (visible : ∀ route ∈ treatment.routes, route.selects abi call = false) :
    (table.guardHidden abi treatment).verdict abi call = table.verdict abi call := by
  refine firstOf_insertAll_others _ fun guard member => ?_
  obtain ⟨route, listed, made⟩ := List.mem_filterMap.1 member
  exact (matches_guard made).trans (visible route listed)

theorem Table.laxity_guardHidden (made : abi.Makes direct) (listed : route ∈ treatment.routes)
    (selects : route.selects abi call)
    (unique : ∀ other ∈ treatment.routes, other.selects abi call → other = route)
    (covered : treatment.literal = false ∨ table.clauses.any (·.routes.contains route))
    (unclaimed : route.direct = some route.via ∨ table.clauses.all (!·.matches abi call)) :
    ((table.guardHidden abi treatment).verdict abi call).laxity ≤
      (table.directVerdict abi route direct).laxity := by
  have strictest := laxity_strictest (only (·.governs route) table.default table.clauses) made
  rw [onArguments_only, ← directVerdict] at strictest
  have own : ∀ guard ∈ treatment.routes.filterMap (table.guard abi treatment),
      guard.1.matches abi call → table.guard abi treatment route = some guard := by
    intro guard member matched
    obtain ⟨other, listed, made⟩ := List.mem_filterMap.1 member
    exact unique other listed (matches_guard made ▸ matched) ▸ made
  have via : call.number = route.via := by grind [Route.selects]
  cases guarded : table.guard abi treatment route with
  | some guard =>
    have : (table.guardHidden abi treatment).verdict abi call = guard.1.answer.action := by
      refine firstOf_insertAll (yields := guard.2) _ ((matches_guard guarded).trans selects)
        (fun other member matched => by grind) (fun clause member matched => ?_)
        (.inl (List.mem_filterMap.2 ⟨route, listed, guarded⟩))
      simp only [Table.guard] at guarded
      grind
    simp only [Table.guard] at guarded
    grind
  | none =>
    have : (table.guardHidden abi treatment).verdict abi call = table.verdict abi call :=
      firstOf_insertAll_others _ (by grind)
    rw [this]
    simp only [Table.guard] at guarded
    by_cases inMemory : route.direct = some route.via
    · have empty : (only (·.governs route) table.default table.clauses).clauses = [] := by grind
      have fixed (call : Call) :
          table.directVerdict abi route call =
            (only (·.governs route) table.default table.clauses).default.action := by
        rw [directVerdict, ← onArguments_only, onArguments, empty, firstOf]
      rw [fixed, ← fixed call]
      simp [verdict, directVerdict, Clause.matches, Clause.governs, inMemory, via]
    · have unmatched : ∀ clause ∈ table.clauses, clause.matches abi call = false := by grind
      have unowned : (table.clauses.any fun clause =>
          clause.condition.isAlways && covers clause.calls route.via) = false := by
        have := @Condition.holds_of_isAlways abi call
        grind [Clause.matches]
      rw [verdict, firstOf_none unmatched]
      grind

end Surety.Elaborate
