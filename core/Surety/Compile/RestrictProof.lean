module

public import Surety.Compile.FormulaProof
public import Surety.Compile.Restrict

/-! Restricting by true facts keeps the verdict, and splitting loses no value. -/

public section

namespace Surety.Compile

variable {view : View} {known : Test → Option Bool} {code : UInt32}

/-- Every outcome that `known` gives is the call's. -/
@[expose] def Truthful (call : Call) (known : Test → Option Bool) : Prop :=
  ∀ test outcome, known test = some outcome → test.holds call = outcome

theorem Formula.eval_restrict (truthful : Truthful view.call known) {formula : Formula}
    {outcome : Bool} (h : formula.eval view = some outcome) :
    (formula.restrict known).eval view = some outcome := by
  induction formula generalizing outcome with
  | constant => exact h
  | test t => have := truthful t; grind [restrict, eval]
  | not inner ih =>
    simp only [restrict, eval_negate, eval, Option.map_eq_some_iff] at h ⊢
    grind
  | and first second ih₁ ih₂ =>
    refine eval_both ?_
    simp only [eval, Option.bind_eq_some_iff] at h ⊢
    grind
  | or first second ih₁ ih₂ =>
    refine eval_either ?_
    simp only [eval, Option.bind_eq_some_iff] at h ⊢
    grind

private theorem Decision.eval_choose {guard condition : Formula} {yes no : Decision}
    (h : (choice guard condition yes no).eval view = some code) :
    (choose guard condition yes no).eval view = some code := by
  unfold choose
  repeat' split
  all_goals simp_all [eval, Option.bind_eq_some_iff]

theorem Decision.eval_restrict (truthful : Truthful view.call known) (guards : Bool)
    {decision : Decision} (h : decision.eval view = some code) :
    (decision.restrict guards known).eval view = some code := by
  induction decision with
  | verdict => exact h
  | choice guard condition yes no ihYes ihNo =>
    obtain ⟨outcome, tested, side⟩ := Option.bind_eq_some_iff.1 h
    have tested : (Formula.and (if guards then guard.restrict known else guard)
        (if guards then condition else condition.restrict known)).eval view = some outcome := by
      have := @Formula.eval_restrict _ _ truthful
      simp only [Formula.eval, Option.bind_eq_some_iff] at tested ⊢
      grind
    simp only [restrict]
    generalize (if guards then guard.restrict known else guard) = guard at tested
    generalize (if guards then condition else condition.restrict known) = condition at tested
    split
    case h_4 => exact eval_choose (by rw [eval, tested]; grind)
    all_goals simp only [Formula.eval, Option.bind_eq_some_iff] at tested; grind

theorem truthful_within {call : Call} {word : Word} {first last : UInt32}
    (low : first ≤ word.value call) (high : word.value call ≤ last) :
    Truthful call (Test.within word first last) := by
  rintro ⟨left, comparison, right | right⟩ outcome h
  · simp only [Test.within] at h
    simp only [Test.holds, Half.value]
    split at h
    · subst left
      generalize word.value call = value at *
      split at h
      · grind
      · cases comparison <;> simp only [Bpf.Comparison.holds] at h ⊢ <;> grind
    · split at h
      next same =>
        have : word.value call = first := by grind
        simp_all [Word.value]
      · contradiction
  · contradiction

/-- Whether the value lies in the piece. -/
@[expose] def Piece.Contains {α : Type} (piece : Piece α) (value : UInt32) : Prop :=
  piece.first ≤ value ∧ value ≤ piece.last

/-- Splitting keeps the later pieces, and adds one that holds the word's value and gives the same
verdict, whatever the cuts are. -/
theorem Decision.split_covers {word : Word} {cuts : Array UInt32} {start stop budget left : Nat}
    {first last : UInt32} {decision : Decision} {later pieces : List (Piece Decision)}
    (h : decision.split word cuts start stop first last later budget = some (pieces, left)) :
    later ⊆ pieces ∧
      (first ≤ word.value view.call → word.value view.call ≤ last →
        decision.eval view = some code →
        ∃ piece ∈ pieces, piece.Contains (word.value view.call) ∧
          piece.target.eval view = some code) := by
  fun_induction split generalizing pieces left with
  | case1 =>
    rename_i cut ihAbove ihBelow
    obtain ⟨⟨above, budget⟩, splitAbove, splitBelow⟩ := Option.bind_eq_some_iff.1 h
    obtain ⟨keptAbove, foundAbove⟩ := ihAbove splitAbove
    obtain ⟨keptBelow, foundBelow⟩ := ihBelow _ _ splitBelow
    refine ⟨keptAbove.trans keptBelow, fun low high verdict => ?_⟩
    have verdict := eval_restrict (truthful_within low high) word.isStatic verdict
    by_cases side : cut ≤ word.value view.call
    · obtain ⟨piece, member, found⟩ := foundAbove side high verdict
      exact ⟨piece, keptBelow member, found⟩
    · exact foundBelow low (by clear_value cut; grind) verdict
  | case2 =>
    cases h
    exact ⟨List.subset_cons_self .., fun low high verdict =>
      ⟨_, List.mem_cons_self, ⟨low, high⟩, eval_restrict (truthful_within low high) _ verdict⟩⟩
  | case3 => contradiction

end Surety.Compile
