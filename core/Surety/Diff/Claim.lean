module

public import Surety.Diff.Settle
public import Surety.Spec.Claim

/-!
Tests a claim, by comparing two stacks that kill every call outside it:

    ideal:    a filter that gives the claim's calls an action which meets its demand
    actual:   a filter that lets just those calls pass, on top of the side's own

A denial holds if the second is nowhere looser, and any other claim if the two are equivalent.
-/

@[expose] public section

namespace Surety

open Diff

/-- The policy with each action replaced. -/
def Policy.mapActions (change : Action → Action) (policy : Policy) : Policy :=
  { sections := policy.sections.map fun ⟨abi, rules⟩ =>
      ⟨abi, rules.map fun rule => { rule with action := change rule.action }⟩
    default := change policy.default
    foreign := change policy.foreign }

/-- An action that meets the demand, and than which no other that does is looser. -/
def Demand.loosest : Demand → Action
  | .denied => .errno 1
  | .exactly action => action

namespace Claim

/-- Gives the claim's calls an action, and kills the others. -/
def giving (claim : Claim) (action : Action) : Side :=
  .policy <| claim.scope.mapActions fun it =>
    if it != claim.scope.default then action else .killProcess

/-- The ideal stack and the actual one, unless a policy is too long to compile. -/
def stacks (claim : Claim) (side : Side) : Option (Stack × Stack) := do
  return (← (claim.giving claim.demand.loosest).filters,
    (← (claim.giving .allow).filters) ++ (← side.filters))

/-- Whether the specification, run on the call, shows the claim to be false. -/
def isBrokenBy (claim : Claim) (side : Side) (call : Call) : Bool :=
  claim.covers call && (side.verdict call).toOption.any (!claim.demand.isMetBy ·)

/-- What a test finds. -/
structure Tested where
  /-- Whether the claim is proved. -/
  holds : Bool := false
  /-- Changes whose witnesses break it. -/
  breaches : List Change := []
  /-- The calls that were left undecided. -/
  undecided : List Region := [{}]

/-- Tests the claim by diagrams, in about `budget` steps, and what they leave by the evidence. -/
def test (budget : Nat) (claim : Claim) (side : Side) (evidence : Evidence) : Tested :=
  match claim.stacks side with
  | none => {}
  | some (ideal, actual) =>
    let answer := settle budget (.stack ideal) (.stack actual) evidence
    { holds := match claim.demand with
        | .denied => answer.nothingLooser
        | .exactly _ => answer.equivalent
      breaches := (answer.changes ++ answer.solved).filter (claim.isBrokenBy side ·.witness)
      undecided := answer.undecided }

end Claim

end Surety
