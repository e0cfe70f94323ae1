module

public import Surety.Compile.Graph

/-!
Orders the nodes for emission. Nothing here is proved: the emitter is right for any order.
-/

@[expose] public section

namespace Surety.Compile

/-- A node, and the entry that is meant. -/
abbrev Label := NodeId × Entry

/-- A depth-first walk of the graph. -/
structure Walk where
  /-- The finished nodes, each after those that it leads to. -/
  order : Array NodeId := #[]
  /-- The earliest entry through which each node was reached. -/
  entries : Std.HashMap NodeId Entry := {}

/-- Walks from a node. `depth` bounds the recursion. -/
def Walk.visit (graph : Graph) (walk : Walk) (id : NodeId) (entry : Entry) : (depth : Nat) → Walk
  | 0 => walk
  | depth + 1 =>
    match walk.entries[id]? with
    | some known =>
      if entry = .load ∨ known = .compare then { walk with entries := walk.entries.insert id entry }
      else walk
    | none =>
      let walk := { walk with entries := walk.entries.insert id entry }
      let walk := match graph[id]? with
        | some (.branch test yes no) =>
          let walk := walk.visit graph no (graph.entry test.left no) depth
          walk.visit graph yes (graph.entry test.left yes) depth
        | _ => walk
      { walk with order := walk.order.push id }

/-- The nodes that `root` leads to, last instruction first, each with the earliest entry in use.
Depth-first order keeps most jumps short, and lets one side of most fall through. -/
def Graph.schedule (graph : Graph) (root : NodeId) : List Label :=
  let walk := Walk.visit graph {} root .load graph.size
  walk.order.toList.map fun id => (id, walk.entries.getD id .load)

/-- How many instructions a schedule takes, far jumps aside. -/
def Graph.length (graph : Graph) (schedule : List Label) : Nat :=
  schedule.foldl (init := 0) fun total (id, entry) =>
    total + (graph[id]?.map (·.length entry)).getD 0

end Surety.Compile
