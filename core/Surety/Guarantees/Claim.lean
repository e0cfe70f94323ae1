module

public import Surety.Diff.ClaimProof

/-!
# Testing claims

For any claim, any policy or stack of filters, any budget and any evidence. `Claim.test` is the
function that the binary calls.
-/

public section

namespace Surety

open Diff

variable {budget : Nat} {claim : Claim} {side : Side} {evidence : Evidence}

/-- If the answer is "holds", whatever Linux does with a call that the claim covers meets it. -/
theorem proved_claim_holds (answer : (claim.test budget side evidence).holds) {call : Call}
    (covered : claim.covers call) {action : Action} (gets : side.verdict call = .ok action) :
    claim.demand.isMetBy action :=
  Claim.test_holds answer covered gets

/-- A call that is listed as breaking a claim is covered by it, and gets an action that does not
meet it. -/
theorem listed_breach_is_real {change : Diff.Change}
    (listed : change ∈ (claim.test budget side evidence).breaches) :
    claim.covers change.witness ∧
      ∃ action, side.verdict change.witness = .ok action ∧ ¬claim.demand.isMetBy action :=
  Claim.test_breach listed

end Surety
