module

public import Std.Data.HashMap.Lemmas
public import Surety.Compile.Pipeline
public import Surety.Compile.WeightProof

/-! The plain filter always exists, and is at most one instruction longer than its weight. -/

public section

namespace Surety.Compile

open Bpf

/-- The most instructions that placing the node adds. -/
private def Node.weight : Node → Nat
  | ret _ => 1
  | branch test _ _ => test.weight

/-- The weight of all the nodes. -/
private def total (nodes : List Node) : Nat := (nodes.map Node.weight).sum

/-- Each node comes after those that it leads to. -/
private def Graph.Ordered (graph : Graph) : Prop :=
  ∀ (id : Nat) test (yes no : Nat), graph[id]? = some (.branch test yes no) → yes < id ∧ no < id

/-- A step that keeps the graph ordered, adds at most `weight`, and gives a node that exists. -/
private structure Grows (before : Builder) (weight : Nat) (result : Nat × Builder) : Prop where
  ordered : result.2.graph.Ordered
  size : before.graph.size ≤ result.2.graph.size
  root : result.1 < result.2.graph.size
  weight : total result.2.graph.toList ≤ total before.graph.toList + weight

private theorem Grows.trans {before : Builder} {first second weight : Nat}
    {middle last : Nat × Builder}
    (one : Grows before first middle) (two : Grows middle.2 second last)
    (sum : first + second ≤ weight) : Grows before weight last :=
  ⟨two.ordered, Nat.le_trans one.size two.size, two.root, by
    have := one.weight; have := two.weight; omega⟩

private theorem add_grows {builder : Builder} (ordered : builder.graph.Ordered) (node : Node)
    (valid : ∀ test (yes no : Nat), node = .branch test yes no →
      yes < builder.graph.size ∧ no < builder.graph.size) :
    Grows builder node.weight (builder.add node) := by
  have pushed : Grows builder node.weight (builder.push node) := by
    constructor <;> simp [Builder.push, total]
    unfold Graph.Ordered at *
    grind
  unfold Builder.add
  repeat' split
  any_goals exact pushed
  exact ⟨ordered, Nat.le_refl _, by grind, by simp⟩

private theorem formula_grows {builder : Builder} (ordered : builder.graph.Ordered) {yes no : Nat}
    (hasYes : yes < builder.graph.size) (hasNo : no < builder.graph.size) (formula : Formula) :
    Grows builder formula.weight (builder.formula yes no formula) := by
  induction formula generalizing builder yes no with
  | constant value => exact ⟨ordered, Nat.le_refl _, by cases value <;> assumption, Nat.le_refl _⟩
  | test test =>
    simp only [Builder.formula, Builder.branch]
    split
    · exact ⟨ordered, Nat.le_refl _, hasYes, by simp⟩
    · exact add_grows ordered (.branch test yes no) (by grind)
  | not inner ih => exact ih ordered hasNo hasYes
  | and first second ihFirst ihSecond =>
    have rest := ihSecond ordered hasYes hasNo
    exact rest.trans (ihFirst rest.ordered rest.root (Nat.lt_of_lt_of_le hasNo rest.size))
      (Nat.le_of_eq (Nat.add_comm ..))
  | or first second ihFirst ihSecond =>
    have rest := ihSecond ordered hasYes hasNo
    exact rest.trans (ihFirst rest.ordered (Nat.lt_of_lt_of_le hasYes rest.size) rest.root)
      (Nat.le_of_eq (Nat.add_comm ..))

private theorem literal_grows {builder : Builder} (ordered : builder.graph.Ordered)
    (decision : Decision) : Grows builder decision.weight (builder.literal decision) := by
  induction decision generalizing builder with
  | verdict code => exact add_grows ordered (.ret code) nofun
  | choice guard condition yes no ihYes ihNo =>
    have noSide := ihNo ordered
    have yesSide := ihYes noSide.ordered
    refine (noSide.trans yesSide (Nat.le_refl _)).trans (formula_grows yesSide.ordered yesSide.root
      (Nat.lt_of_lt_of_le noSide.root yesSide.size) (.and guard condition)) ?_
    simp only [Formula.weight, Decision.weight]
    omega

/-- The emitter keeps its labels, and grows by at most `count` instructions. -/
private structure Emitter.Extends (before after : Emitter) (count : Nat) : Prop where
  labels : ∀ label : Label, label ∈ before.positions → label ∈ after.positions
  size : after.size ≤ before.size + count
  length : before.code.length = before.size → after.code.length = after.size

namespace Emitter

private theorem Extends.trans {a b c : Emitter} {first second count : Nat} (one : a.Extends b first)
    (two : b.Extends c second) (sum : first + second ≤ count := by exact Nat.le_refl _) :
    a.Extends c count :=
  ⟨fun label h => two.labels label (one.labels label h), by
    have := one.size; have := two.size; omega, two.length ∘ one.length⟩

private theorem extends_prepend (emitter : Emitter) (instructions : Program) (label : Label) :
    emitter.Extends (emitter.prepend instructions label) instructions.length := by
  constructor <;> simp +contextual [prepend, Nat.add_comm]

private theorem extends_reach (emitter : Emitter) (graph : Graph) (label : Label)
    (position limit : Nat) : emitter.Extends (emitter.reach graph label position limit).2 1 := by
  simp only [reach]
  split
  · exact ⟨fun _ => id, Nat.le_succ _, id⟩
  · exact extends_prepend ..

/-- Placing a node whose successors are all there opens every entry that a jump can ask for. -/
private theorem extends_place {graph : Graph} (ordered : graph.Ordered) {emitter : Emitter}
    (small : emitter.size ≤ capacity) {id : Nat} {node : Node} (found : graph[id]? = some node)
    (earlier : ∀ other < id, ∀ held, (other, graph.entry held other) ∈ emitter.positions) :
    emitter.Extends (emitter.place graph (id, .load)) node.weight ∧
      (id, Entry.load) ∈ (emitter.place graph (id, .load)).positions ∧
      ∀ held, (id, graph.entry held id) ∈ (emitter.place graph (id, .load)).positions := by
  simp only [place, Nat.not_lt.2 small, found, ↓reduceIte]
  cases node with
  | ret code => exact ⟨extends_prepend .., by simp [prepend, Graph.entry, found]⟩
  | branch test yes no =>
    obtain ⟨yesFirst, noFirst⟩ := ordered _ _ _ _ found
    simp only [Std.HashMap.getElem?_eq_some_getElem (earlier yes yesFirst _),
      Std.HashMap.getElem?_eq_some_getElem (earlier no noFirst _), operands, jump]
    refine ⟨?_, by simp [prepend], fun held => by cases graph.entry held id <;> simp [prepend]⟩
    refine ((((extends_reach ..).trans (extends_reach ..)).trans (extends_prepend ..)).trans
      (extends_prepend ..)).trans (extends_prepend ..) ?_
    simp only [Node.weight, Test.weight, List.length_singleton]
    omega

private theorem place_all {graph : Graph} (ordered : graph.Ordered)
    (small : total graph.toList ≤ capacity) (count : Nat) (bound : count ≤ graph.size) :
    let emitter := ((List.range count).map (·, Entry.load)).foldl (place graph) {}
    Extends {} emitter (total (graph.toList.take count)) ∧
      ∀ id < count, (id, Entry.load) ∈ emitter.positions ∧
        ∀ held, (id, graph.entry held id) ∈ emitter.positions := by
  induction count with
  | zero => exact ⟨⟨fun _ => id, Nat.le_refl _, id⟩, nofun⟩
  | succ count ih =>
    obtain ⟨before, placed⟩ := ih (by omega)
    simp only [List.range_succ, List.map_append, List.foldl_append, List.map_cons, List.map_nil,
      List.foldl_cons, List.foldl_nil]
    generalize List.foldl (place graph) _ _ = emitter at *
    have part : total (graph.toList.take count) ≤ total graph.toList := by
      conv => rhs; rw [← List.take_append_drop count graph.toList]
      simp only [total, List.map_append, List.sum_append_nat, Nat.le_add_right]
    have size : emitter.size ≤ 0 + _ := before.size
    obtain ⟨step, opened⟩ := extends_place ordered (by omega) (Array.getElem?_eq_getElem bound)
      fun id h => (placed id h).2
    refine ⟨before.trans step ?_, fun id h => ?_⟩
    · rw [List.take_succ_eq_append_getElem (by simpa)]
      simp only [total, List.map_append, List.sum_append_nat]
      simp
    · rcases Nat.lt_succ_iff_lt_or_eq.1 h with h | rfl
      · exact ⟨step.labels _ (placed id h).1, fun held => step.labels _ ((placed id h).2 held)⟩
      · exact opened

end Emitter

theorem plain_fits {decision : Decision} (light : decision.weight < maxLength) :
    ∃ program, plain decision = some program ∧ program.length ≤ maxLength := by
  have grows := literal_grows (builder := {}) (by simp [Graph.Ordered]) decision
  simp only [plain, emit]
  generalize Builder.literal {} decision = result at *
  have weight : total result.2.graph.toList ≤ 0 + decision.weight := grows.weight
  have room : maxLength ≤ Emitter.capacity := by decide
  obtain ⟨all, placed⟩ := Emitter.place_all grows.ordered (by omega) _ (Nat.le_refl _)
  generalize List.foldl (Emitter.place _) _ _ = emitter at *
  have size : emitter.size ≤ 0 + _ := all.size
  rw [List.take_of_length_le (by simp)] at size
  rw [if_neg (by omega), Std.HashMap.getElem?_eq_some_getElem (placed _ grows.root).1]
  refine ⟨_, rfl, ?_⟩
  rw [(Emitter.extends_reach ..).length (all.length rfl)]
  exact Nat.le_trans (Emitter.extends_reach ..).size (by omega)

end Surety.Compile
