module

public import Surety.Spec.Diff

/-! What `surety test` proves of a policy or a stack of filters. -/

@[expose] public section

namespace Surety

/-- What a claim asks of each call that it covers. -/
inductive Demand
  /-- That it neither runs, nor can be let through, nor reports success. -/ | denied
  /-- That it gets this action. -/ | exactly (action : Action)

/-- Whether Linux's action meets the demand. As in a policy, an errno above 4095 counts as that. -/
def Demand.isMetBy (action : Action) : Demand → Bool
  | .denied => !action.maySucceed
  | .exactly wanted => action == .ofResult wanted.code

/-- A demand on some calls. -/
structure Claim where
  /-- Picks out the calls: those to which it gives another action than its default. -/
  scope : Policy
  /-- What they must get. -/
  demand : Demand

/-- Whether the claim is about the call. -/
def Claim.covers (claim : Claim) (call : Call) : Bool :=
  claim.scope.verdict call != claim.scope.default

end Surety
