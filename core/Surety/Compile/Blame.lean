module

public import Surety.Compile.Lower
public import Surety.Compile.Schedule

/-! Finds the calls that make a filter long. This only words an error, and is not proved. -/

@[expose] public section

namespace Surety.Compile

/-- What one call's argument tests cost. -/
structure CallCost where
  /-- The call's ABI. -/
  abi : Abi
  /-- Its number. -/
  number : UInt32
  /-- Its instructions, those shared with other calls included. -/
  instructions : Nat

/-- How many tests name each call, counting a range as its first call. -/
def testsPerCall (abi : Abi) (rules : List Rule) : Std.HashMap UInt32 Nat :=
  rules.foldl (init := {}) fun counts rule =>
    let tests := (lowerCondition abi rule.condition).size
    if tests == 0 then counts
    else
      rule.calls.foldl (init := counts) fun counts range =>
        counts.insert range.first (counts.getD range.first 0 + tests)

/-- The node at which a call's argument tests start. `depth` bounds the recursion. -/
def Graph.dispatch (graph : Graph) (abi : Abi) (number : UInt32) (id : NodeId) :
    (depth : Nat) → NodeId
  | 0 => id
  | depth + 1 =>
    match graph[id]? with
    | some (.branch ⟨word, comparison, .constant k⟩ yes no) =>
      if word.isStatic then
        let value := if word = .arch then abi.arch else number
        graph.dispatch abi number (if comparison.holds value k then yes else no) depth
      else id
    | _ => id

/-- The five calls with the most argument tests, by falling cost in the policy's graph. -/
def costliestCalls (policy : Policy) (graph : Graph) (root : NodeId) : List CallCost :=
  let calls := policy.sections.flatMap fun part =>
    ((testsPerCall part.abi part.rules).toList.mergeSort (·.1 ≤ ·.1)).map (part.abi, ·)
  let suspects := (calls.mergeSort (·.2.2 ≥ ·.2.2)).take 5
  let costs := suspects.map fun (abi, number, _) =>
    CallCost.mk abi number
      (graph.length (graph.schedule (graph.dispatch abi number root graph.size)))
  costs.mergeSort (·.instructions ≥ ·.instructions)

end Surety.Compile
