module

public import Surety.Compile.Layout
public import Surety.Compile.Schedule

/-!
Expands a decision into a diagram that looks at each word once: first the architecture, then the
call number, then arguments. A diagram can be exponentially larger than its decision, so expansion
has a budget, and wherever that runs out the decision is added as written.
-/

@[expose] public section

namespace Surety.Compile

/-- A way to add a decision to the graph. -/
abbrev Strategy := Builder → Decision → NodeId × Builder

namespace Builder

/-- Adds each piece's decision. `seen` holds those already added. -/
def pieces (builder : Builder) (next : Strategy) (seen : Std.HashMap Decision NodeId) :
    List (Piece Decision) → List (Piece NodeId) × Builder
  | [] => ([], builder)
  | ⟨first, last, decision⟩ :: rest =>
    let (id, builder, seen) := match seen[decision]? with
      | some id => (id, builder, seen)
      | none =>
        let (id, builder) := next builder decision
        (id, builder, seen.insert decision id)
    let (rest, builder) := builder.pieces next seen rest
    (⟨first, last, id⟩ :: rest, builder)

/-- Searches on a word, and goes on with `next` in each piece. -/
def switch (word : Word) (next : Strategy) : Strategy := fun builder decision =>
  let cuts := decision.cuts word
  match decision.split word cuts 0 cuts.size 0 word.mask [] builder.budget with
  | none => { builder with budget := 0 }.literal decision
  | some (pieces, budget) =>
    let (pieces, builder) := { builder with budget }.pieces next {} pieces
    let tree := layout builder.height pieces
    if pieces.all (tree.covers ·) then builder.search word tree else builder.literal decision

/-- Makes one test, and goes on with `next` on each side. -/
def fork (test : Test) (next : Strategy) : Strategy := fun builder decision =>
  let assume (outcome : Bool) := decision.restrict false (if · = test then some outcome else none)
  let cost := 2 * decision.size
  if builder.budget < cost then builder.literal decision
  else
    let (no, builder) := next { builder with budget := builder.budget - cost } (assume false)
    let (yes, builder) := next builder (assume true)
    builder.branch test yes no

/-- Expands up to `depth` words, each time the one that the decision tests first. -/
def expand : (depth : Nat) → Strategy
  | 0, builder, decision => builder.literal decision
  | depth + 1, builder, decision =>
    match decision.first? with
    | none => builder.literal decision
    | some test =>
      if test.isRange then switch test.left (expand depth) builder decision
      else fork test (expand depth) builder decision

/-- The length from a node, with its worst path weighed in. -/
def cost (builder : Builder) (id : NodeId) : Nat :=
  builder.graph.length (builder.graph.schedule id) + pathWeight * builder.height id

/-- Adds one call's argument tests, expanded or as written, whichever costs less. The call gets a
share of the budget, so that one that explodes leaves enough for the others. -/
def cheaper : Strategy := fun builder decision =>
  let share := min builder.budget (2048 + 32 * decision.size)
  let reserve := builder.budget - share
  let (expanded, builder) := expand 128 { builder with budget := share } decision
  let (written, builder) := { builder with budget := builder.budget + reserve }.literal decision
  let pays := expanded != written && builder.cost expanded ≤ builder.cost written
  (if pays then expanded else written, builder)

/-- Adds one call's argument tests. Far past what could fit, tuning only delays the refusal. -/
def arguments : Strategy := fun builder decision =>
  if builder.graph.size + 2 * decision.size < 2 ^ 15 then cheaper builder decision
  else builder.literal decision

end Builder

/-- The root and the graph of the tuned diagram. -/
def diagram (decision : Decision) : NodeId × Graph :=
  let (root, builder) :=
    Builder.switch .arch (Builder.switch .number Builder.arguments) { budget := 2 ^ 18 } decision
  (root, builder.graph)

end Surety.Compile
