module

public import Surety.Compile.Diagram
public import Surety.Compile.Lower

/-! Finds the calls that make a filter long. This only words an error, and is not proved. -/

@[expose] public section

namespace Surety.Compile

/-- What one call's argument tests cost. -/
structure CallCost where
  /-- The call's ABI. -/
  abi : Abi
  /-- Its number. -/
  number : UInt32
  /-- The instructions that it would take alone. -/
  instructions : Nat

/-- How many tests name each call, counting a range as its first call. -/
def testsPerCall (abi : Abi) (rules : List Rule) : Std.HashMap UInt32 Nat :=
  rules.foldl (init := {}) fun counts rule =>
    let tests := (lowerCondition abi rule.condition).size
    if tests == 0 then counts
    else
      rule.calls.foldl (init := counts) fun counts range =>
        counts.insert range.first (counts.getD range.first 0 + tests)

/-- Compiles one call's rules alone, and measures them. -/
def callCost (default : Action) (abi : Abi) (rules : List Rule) (number : UInt32) : CallCost :=
  let decision := (lowerRules abi default rules).restrict true (Test.within .number number number)
  let (root, builder) := Builder.arguments { budget := 2 ^ 15 } decision
  ⟨abi, number, builder.graph.length root⟩

/-- The five calls with the most argument tests, by falling cost. -/
def costliestCalls (policy : Policy) : List CallCost :=
  let calls := policy.sections.flatMap fun part =>
    ((testsPerCall part.abi part.rules).toList.mergeSort (·.1 ≤ ·.1)).map (part, ·)
  let suspects := (calls.mergeSort (·.2.2 ≥ ·.2.2)).take 5
  let costs := suspects.map fun (part, number, _) =>
    callCost policy.default part.abi part.rules number
  costs.mergeSort (·.instructions ≥ ·.instructions)

end Surety.Compile
