module

public import Surety.Diff.CompareProof
public import Surety.Elaborate.Conditions

/-! What the conditions, sets of calls and tables of `Conditions.lean` mean. -/

public section

namespace Surety

variable {abi : Abi} {call : Call}

namespace Condition

theorem holds_of_isAlways {condition : Condition} (h : condition.isAlways) :
    condition.holds abi call := by
  cases condition <;> simp_all [isAlways, holds]

theorem holds_of_isNever {condition : Condition} (h : condition.isNever) :
    condition.holds abi call = false := by
  cases condition <;> simp_all [isNever, holds, holds_of_isAlways]

@[simp] theorem holds_negation (condition : Condition) :
    condition.negation.holds abi call = !condition.holds abi call := by
  cases condition <;> simp [negation, holds]

@[simp] theorem holds_both (first second : Condition) :
    (first.both second).holds abi call = (first.holds abi call && second.holds abi call) := by
  have := @holds_of_isAlways abi call
  have := @holds_of_isNever abi call
  grind [both, holds]

@[simp] theorem holds_either (first second : Condition) :
    (first.either second).holds abi call = (first.holds abi call || second.holds abi call) := by
  have := @holds_of_isAlways abi call
  have := @holds_of_isNever abi call
  grind [either, holds]

@[simp] theorem holds_any (members : List Condition) :
    (any members).holds abi call = members.any (·.holds abi call) := by
  induction members <;> simp_all [any, holds]

@[simp] theorem holds_all (members : List Condition) :
    (all members).holds abi call = members.all (·.holds abi call) := by
  induction members <;> simp_all [all, holds]

end Condition

namespace Elaborate

variable {number : UInt32} {passes : Clause → Bool} {clauses : List Clause} {default : Action}

@[simp] theorem covers_everyCall : covers everyCall number := by
  simp [covers, everyCall]; grind

@[simp] theorem covers_single (only : UInt32) : covers [⟨only, only⟩] number =
    (number == only) := by
  simp only [covers, List.any_cons, List.any_nil]; grind

@[simp] theorem covers_meet (first second : List CallRange) :
    covers (meet first second) number = (covers first number && covers second number) := by
  rw [Bool.eq_iff_iff]
  simp only [covers, meet, List.any_flatMap, List.any_filterMap, List.any_eq_true, Bool.and_eq_true]
  constructor
  · rintro ⟨one, inFirst, other, inSecond, h⟩
    exact ⟨⟨one, inFirst, by grind⟩, other, inSecond, by grind⟩
  · rintro ⟨⟨one, inFirst, h⟩, other, inSecond, k⟩
    exact ⟨one, inFirst, other, inSecond, by grind⟩

theorem covers_without (calls : List CallRange) (removed : UInt32) :
    covers (without calls removed) number = (covers calls number && number != removed) := by
  induction calls with
  | nil => rfl
  | cons range rest ih =>
    simp only [covers, without, List.flatMap_cons, List.any_append, List.any_cons] at ih ⊢
    rw [ih]
    repeat' split
    all_goals simp only [List.any_append, List.any_cons, List.any_nil]; grind

@[simp] theorem covers_foldl_without (calls : List CallRange) (removed : List UInt32) :
    covers (removed.foldl without calls) number =
      (covers calls number && !removed.contains number) := by
  induction removed generalizing calls with
  | nil => simp
  | cons first rest ih => simp only [List.foldl_cons, ih, covers_without]; grind

theorem firstOf_append (front back : List Clause) :
    firstOf passes default (front ++ back) =
      firstOf passes (firstOf passes default back) front := by
  induction front <;> simp_all [firstOf]

theorem firstOf_cases (passes : Clause → Bool) (default : Action) (clauses : List Clause) :
    (firstOf passes default clauses = default ∧ ∀ clause ∈ clauses, passes clause = false) ∨
      ∃ clause ∈ clauses, passes clause ∧ firstOf passes default clauses =
        clause.answer.action := by
  induction clauses <;> grind [firstOf]

theorem firstOf_none (none : ∀ clause ∈ clauses, passes clause = false) :
    firstOf passes default clauses = default := by
  have := firstOf_cases passes default clauses
  grind

theorem firstOf_congr {other : Clause → Bool}
    (same : ∀ clause ∈ clauses, passes clause = other clause) :
    firstOf passes default clauses = firstOf other default clauses := by
  induction clauses <;> simp_all [firstOf]

theorem firstOf_map {change : Clause → Clause}
    (keeps : ∀ clause, (change clause).answer.action = clause.answer.action) :
    firstOf passes default (clauses.map change) = firstOf (passes ∘ change) default clauses := by
  induction clauses <;> simp_all [firstOf]

theorem firstOf_filter {kept : Clause → Bool} (keeps : ∀ clause, passes clause → kept clause) :
    firstOf passes default (clauses.filter kept) = firstOf passes default clauses := by
  induction clauses <;> grind [firstOf]

/-- A policy gives a call the verdict of the table that its section was made from. -/
theorem Table.verdict_of_section {policy : Policy} {table : Table}
    (real : call.number ≠ skippedCall)
    (found : policy.sections.find? (·.abi.owns call) = some ⟨abi, table.clauses.map (·.rule)⟩)
    (same : policy.default = table.default.action) : policy.verdict call =
      table.verdict abi call := by
  have first (clauses : List Clause) (start : Nat) :
      firstOf (·.matches abi call) policy.default clauses =
        ((((clauses.map (·.rule)).zipIdx start).find? (·.1.matches abi call)).map (·.1.action)).getD
          policy.default := by
    induction clauses generalizing start with
    | nil => rfl
    | cons clause rest ih =>
      have : clause.rule.matches abi call = clause.matches abi call := rfl
      rw [firstOf, List.map_cons, List.zipIdx_cons, List.find?_cons, this, ih (start + 1)]
      cases clause.matches abi call <;> rfl
  simp only [Table.verdict, ← same, first _ 0, Policy.verdict, Policy.reason, beq_iff_eq,
    real, found,
    ↓reduceIte]
  cases List.find? _ _ <;> rfl

theorem not_holds_of_impossible {condition : Condition} {steps : Nat} (made : abi.Makes call)
    (h : impossible abi condition steps) : condition.holds abi call = false := by
  simp only [impossible, Bool.or_eq_true] at h
  rcases h with never | equivalent
  · exact Condition.holds_of_isNever never
  · have verdict (clauses : List Clause) := Table.verdict_of_section (abi := abi)
      (policy := ⟨[⟨abi, clauses.map (·.rule)⟩], .allow, .allow⟩)
      (table := ⟨clauses, { action := .allow, origin := 0 }⟩) made.2 (by simp [made.1]) rfl
    have one := verdict [{ calls := everyCall, condition, answer := ⟨.killThread, 0, .written⟩ }]
    have none := verdict []
    have same := Diff.verdict_eq_of_equivalent equivalent call
    simp only [List.map, Clause.rule] at one none
    simp only [Diff.Side.verdict, one, none, Table.verdict, firstOf, Clause.matches,
      covers_everyCall, Bool.true_and, Except.ok.injEq] at same
    cases holds : condition.holds abi call
    · rfl
    · rw [holds] at same; exact absurd same (by decide)

theorem firstOf_only {test : Clause → Bool} (default : Answer)
    (always : ∀ clause, clause.condition.isAlways → test clause) :
    firstOf (fun clause => passes clause && test clause) default.action clauses =
      firstOf test (only passes default clauses).default.action
        (only passes default clauses).clauses := by
  induction clauses <;> grind [firstOf, only]

theorem onArguments_only (default : Answer) :
    (only passes default clauses).onArguments abi call =
      firstOf (fun clause => passes clause && clause.condition.holds abi call) default.action
        clauses :=
  (firstOf_only default fun _ => Condition.holds_of_isAlways).symm

private theorem holds_firstIs (wanted : Answer → Bool) (clauses : List Clause) :
    (firstIs wanted clauses).holds abi call =
      (clauses.find? (·.condition.holds abi call)).any (wanted ·.answer) := by
  fun_induction firstIs wanted clauses with
  | case1 clauses even =>
    simp only [Condition.holds_any, List.any_map, List.any_filter, Function.comp_def]
    simp only [Bool.or_eq_true, decide_eq_true_eq] at even
    rcases even with (short | all) | none
    · match clauses, short with
      | [], _ => rfl
      | [clause], _ => cases h : clause.condition.holds abi call <;> simp [h]
    all_goals
      cases found : clauses.find? _
      · grind
      · have := List.mem_of_find?_eq_some found
        have := List.find?_some found
        grind
  | case2 clauses _ front unwanted inFront inBack =>
    conv => rhs; rw [← List.take_append_drop (clauses.length / 2) clauses, List.find?_append]
    simp only [Condition.holds_either, Condition.holds_both, Condition.holds_negation, inFront,
      inBack, unwanted, Condition.holds_any, List.any_map, List.any_filter,
        Function.comp_def, front]
    generalize clauses.take _ = front, (clauses.drop _).find? _ = back
    induction front with
    | nil => simp
    | cons clause rest ih =>
      cases holds : clause.condition.holds abi call <;> cases is : wanted clause.answer <;>
        simp [holds, is, ih]

/-- The answer behind `onArguments`. -/
@[expose] def Table.answerTo (table : Table) (abi : Abi) (call : Call) : Answer :=
  ((table.clauses.find? (·.condition.holds abi call)).map (·.answer)).getD table.default

theorem Table.action_answerTo (table : Table) :
    (table.answerTo abi call).action = table.onArguments abi call := by
  obtain ⟨clauses, default⟩ := table
  simp only [answerTo, onArguments]
  induction clauses <;> grind [firstOf]

theorem Table.answerTo_mem (table : Table) : table.answerTo abi call ∈ table.answers := by
  unfold answerTo answers
  cases found : table.clauses.find? _ with
  | none => simp
  | some clause =>
    exact List.mem_append_left _ (List.mem_map_of_mem (List.mem_of_find?_eq_some found))

@[simp] theorem Table.holds_gives (table : Table) (wanted : Answer → Bool) :
    (table.gives wanted).holds abi call = wanted (table.answerTo abi call) := by
  unfold gives answerTo
  split <;> simp only [Condition.holds_negation, holds_firstIs] <;>
    cases table.clauses.find? _ <;> simp_all

theorem laxity_le (action : Action) : action.laxity ≤ 8 := by
  cases action <;> grind [Action.laxity]

end Elaborate

end Surety
