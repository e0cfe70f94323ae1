module

public import Surety.Diff.Claim
import Surety.Diff.CompareProof
import Surety.Diff.SettleProof

/-! A claim that passes its test is true, and each breach is real. -/

public section

namespace Surety

open Diff

variable {budget : Nat} {claim : Claim} {side : Side} {evidence : Evidence} {call : Call}

private theorem verdict_mapActions (change : Action → Action) (policy : Policy) (call : Call) :
    (policy.mapActions change).verdict call = change (policy.verdict call) := by
  simp only [Policy.verdict, Policy.reason, Policy.mapActions, List.any_map, List.find?_map,
    Function.comp_def]
  by_cases skipped : call.number == skippedCall
  · simp only [skipped, if_true]
    cases policy.sections.any (·.abi.arch == call.arch) <;> rfl
  simp only [skipped]
  cases policy.sections.find? (·.abi.owns call) with
  | none => rfl
  | some found =>
    have same (rule : Rule) (action : Action) :
      Rule.matches { rule with action } found.abi call = rule.matches found.abi call := rfl
    simp only [Option.map_some, List.zipIdx_map, List.find?_map, Function.comp_def, Prod.map, same]
    cases found.rules.zipIdx.find? (·.1.matches found.abi call) <;> rfl

private theorem verdict_giving (covered : claim.covers call) (action : Action) :
    (claim.giving action).verdict call = .ok (.ofResult action.code) := by
  rw [Claim.covers] at covered
  simp only [Claim.giving, Side.verdict, verdict_mapActions, covered, if_true]

/-- The filter on top changes nothing for the claim's calls. -/
private theorem verdict_behind {gate : Stack} (covered : claim.covers call)
    (is : (claim.giving .allow).filters = some gate) (stack : Stack) :
    Stack.verdict (gate ++ stack) call = stack.verdict call := by
  obtain ⟨program, rfl, runs⟩ := run_filters is call
  rw [Claim.covers] at covered
  simp only [verdict_mapActions, covered, if_true] at runs
  rw [Stack.verdict, Stack.run, List.singleton_append, List.foldlM_cons, runs]
  rfl

theorem Claim.test_holds (holds : (claim.test budget side evidence).holds)
    (covered : claim.covers call) {action : Action} (gets : side.verdict call = .ok action) :
    claim.demand.isMetBy action := by
  rw [Claim.test] at holds
  split at holds
  · cases holds
  next ideal actual built =>
  simp only [Claim.stacks, bind, pure, Option.bind_eq_some_iff, Option.some.injEq,
    Prod.mk.injEq] at built
  obtain ⟨_, isIdeal, gate, isGate, own, isOwn, rfl, rfl⟩ := built
  have before := (verdict_filters isIdeal call).trans (verdict_giving covered _)
  have after := (verdict_behind covered isGate own).trans ((verdict_filters isOwn call).trans gets)
  cases demand : claim.demand <;> simp only [demand] at holds before
  · have := maySucceed_of_not_looser (settle_nothingLooser holds before after)
    cases succeeds : action.maySucceed
    · simp [Demand.isMetBy, succeeds]
    · exact absurd (this succeeds) (by decide)
  · cases (after.symm.trans (settle_equivalent holds call).symm).trans before
    simp [Demand.isMetBy, Demand.loosest]

theorem Claim.test_breach {change : Change}
    (listed : change ∈ (claim.test budget side evidence).breaches) :
    claim.covers change.witness ∧
      ∃ action, side.verdict change.witness = .ok action ∧ ¬claim.demand.isMetBy action := by
  rw [Claim.test] at listed
  split at listed
  · cases listed
  have broken := (List.mem_filter.1 listed).2
  cases gets : side.verdict change.witness <;>
    simp_all [Claim.isBrokenBy, Except.toOption]

end Surety
