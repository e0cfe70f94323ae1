module

public import Surety.Compile.GraphProof
public import Surety.Compile.RestrictProof
public import Surety.Compile.Search

/-! A tree that passes `Search.covers` finds the right piece. -/

public section

namespace Surety.Compile

/-- Where the tree sends a value. -/
@[expose] def Search.select (value : UInt32) : Search → NodeId
  | leaf target => target
  | atLeast k above below => if k ≤ value then above.select value else below.select value
  | equal k target rest => if value = k then target else rest.select value

theorem Search.select_of_covers {tree : Search} {piece : Piece NodeId} {value : UInt32}
    (covers : tree.covers piece) (contains : piece.Contains value) :
    tree.select value = piece.target := by
  induction tree <;> grind [Search.covers, select, Piece.Contains]

theorem Builder.search_adds {view : View} {code : UInt32} (builder : Builder) (word : Word)
    (tree : Search) :
    Adds view code builder
      (view.shows word ∧ Reaches view code builder.graph (tree.select (word.value view.call)))
      (builder.search word tree) := by
  induction tree generalizing builder with
  | leaf target => exact ⟨.refl _, (·.2)⟩
  | atLeast k above below ihAbove ihBelow =>
    have upper := ihAbove builder
    have lower := ihBelow (builder.search word above).2
    refine (branch_adds ..).after (upper.keeps.trans lower.keeps) fun ⟨shown, h⟩ => ⟨shown, ?_⟩
    by_cases side : k ≤ word.value view.call <;>
      simp only [Test.holds, Bpf.Comparison.holds, Half.value, Search.select, ge_iff_le, side,
        decide_true, decide_false, Bool.false_eq_true, ↓reduceIte] at h ⊢
    · exact lower.keeps.reaches (upper.reaches ⟨shown, h⟩)
    · exact lower.reaches ⟨shown, upper.keeps.reaches h⟩
  | equal k target rest ih =>
    have others := ih builder
    refine (branch_adds ..).after others.keeps fun ⟨shown, h⟩ => ⟨shown, ?_⟩
    simp only [Test.holds, Bpf.Comparison.holds, Half.value, Search.select, beq_iff_eq] at h ⊢
    split at h <;> simp only [*, ↓reduceIte]
    · exact others.keeps.reaches h
    · exact others.reaches ⟨shown, h⟩

end Surety.Compile
