module

public import Surety.Diff.BitsProof
public import Surety.Diff.Compare
public import Surety.Diff.SplitProof
public import Surety.Diff.TranslateProof

/-! Every finding is true, and every difference has a finding. -/

public section

namespace Surety.Diff

open Compile

variable {call : Call} {old new : Side}

/-- The change is real, and takes in the call if it claims its whole region. -/
structure Change.Sound (change : Change) (old new : Side) (call : Call) : Prop where
  /-- The action changes. -/
  differs : change.old ≠ change.new
  /-- It does on the witness. -/
  witnessed : change.Includes old new change.witness
  /-- And on the call, if it claims so. -/
  whole : change.always → change.region.contains call → change.Includes old new call

/-- Every change is sound, and `given` that, a difference on the call has a finding. -/
structure Accounts (old new : Side) (call : Call) (given : Prop) (found : List Finding) : Prop where
  /-- Nothing false is said. -/
  sound : ∀ change, .change change ∈ found → change.Sound old new call
  /-- Nothing is left out. -/
  complete : given → old.verdict call ≠ new.verdict call →
    ∃ finding ∈ found, finding.Covers old new call

private theorem accounts_undecided (region : Region) :
    Accounts old new call (region.contains call) [.undecided region] :=
  ⟨by simp, fun inside _ => ⟨_, List.mem_cons_self, inside⟩⟩

private theorem eval_fence {region : Region} (inside : region.contains call) (outside : Bool)
    (dag : Dag) : (region.fence outside dag).eval call = dag.eval call := by
  obtain ⟨lowArch, highArch, lowNumber, highNumber⟩ := Region.contains_iff.1 inside
  simp [Region.fence, Dag.node, Dag.eval, Probe.holds, Test.holds, Half.value,
    Bpf.Comparison.holds, lowArch, lowNumber, UInt32.not_lt.2 highArch, UInt32.not_lt.2 highNumber]

private def Surveys (call : Call) (dags : Dag × Dag) (tried : Option (List Outcome)) : Prop :=
  ∀ found ∈ tried, Lists call dags found

private theorem surveyInSomeOrder_surveys (before after : Dag) :
    Ensures (Surveys call) (surveyInSomeOrder before after) (Surveys call (before, after)) := by
  have tries (order : Order) : Ensures (Surveys call) (Work.attempt (survey order before after))
      (Surveys call (before, after)) :=
    (survey_lists call order before after).elim fun _ lists => lists.attempt
  refine .remember ((tries _).bind fun tried surveys => ?_)
  cases tried
  · exact tries _
  · exact .pure surveys

private theorem toOption_eq_some {verdict : Except Bpf.Fault Action} {action : Action} :
    verdict.toOption = some action ↔ verdict = .ok action := by
  cases verdict <;> simp [Except.toOption]

private theorem confirm_change {region : Region} {always : Bool} {outcome : Outcome}
    {change : Change} (h : confirm old new region always outcome = some (.change change)) :
    change.old ≠ change.new ∧ change.Includes old new change.witness ∧ change.region = region ∧
      change.always = always ∧ outcome.leaves = some (.action change.old, .action change.new) := by
  simp only [confirm] at h
  repeat' split at h
  all_goals cases h
  simp_all [Change.Includes, toOption_eq_some]

private theorem confirm_covers {region : Region} {outcome : Outcome} {before after : Leaf}
    (always : Bool) (inside : region.contains call) (ends : outcome.leaves = some (before, after))
    (isOld : before.verdict call = some (old.verdict call))
    (isNew : after.verdict call = some (new.verdict call)) :
    ∃ finding, confirm old new region always outcome = some finding ∧
      finding.Covers old new call := by
  cases before <;> cases after <;> simp only [confirm, ends]
  case action.action =>
    split
    · exact ⟨_, rfl, inside, (Option.some.inj isOld).symm, (Option.some.inj isNew).symm⟩
    · exact ⟨_, rfl, inside⟩
  all_goals exact ⟨_, rfl, inside⟩

/-- In its region, the residue leads to the sides' verdicts. -/
private def Residue.Faithful (old new : Side) (call : Call) (residue : Residue) : Prop :=
  residue.region.contains call → (residue.old.eval call).verdict call = some (old.verdict call) ∧
    (residue.new.eval call).verdict call = some (new.verdict call)

private theorem accounts_confirmed {residue : Residue} {found : List Outcome}
    (faithful : residue.Faithful old new call)
    (lists : residue.region.contains call → Lists call (residue.old, residue.new) found) :
    Accounts old new call (residue.region.contains call)
      (found.filterMap (confirm old new residue.region (found.length == 1))) := by
  refine ⟨fun change member => ?_, fun inside differs => ?_⟩
  · obtain ⟨outcome, member, confirmed⟩ := List.mem_filterMap.1 member
    obtain ⟨differs, witnessed, region, always, ends⟩ := confirm_change confirmed
    refine ⟨differs, witnessed, fun alone inside => ⟨inside, ?_⟩⟩
    rw [region] at inside
    obtain ⟨only, rfl⟩ := List.length_eq_one_iff.1 (by simpa [always] using alone)
    obtain ⟨other, listed, is⟩ := lists inside
    cases List.mem_singleton.1 member
    cases List.mem_singleton.1 listed
    obtain ⟨isOld, isNew⟩ := faithful inside
    simp only [Outcome.Is, ends, Option.some.injEq, Prod.mk.injEq, reduceCtorEq, false_and,
      or_false] at is
    rw [← is.1] at isOld
    rw [← is.2] at isNew
    exact ⟨(Option.some.inj isOld).symm, (Option.some.inj isNew).symm⟩
  · obtain ⟨isOld, isNew⟩ := faithful inside
    obtain ⟨outcome, member, ends | ⟨-, same⟩⟩ := lists inside
    · obtain ⟨finding, confirmed, covers⟩ := confirm_covers _ inside ends isOld isNew
      exact ⟨finding, List.mem_filterMap.2 ⟨outcome, member, confirmed⟩, covers⟩
    · simp_all

private theorem examine_accounts (cost : Nat) {residue : Residue}
    (faithful : residue.Faithful old new call) :
    Ensures (Surveys call) (examine old new cost residue)
      (Accounts old new call (residue.region.contains call)) := by
  refine (surveyInSomeOrder_surveys ..).bind fun tried surveys => ?_
  rcases tried with _ | found
  · exact .pure (accounts_undecided _)
  refine (Ensures.spend (right := fun _ _ => True)).attempt.bind fun paid _ => ?_
  cases paid
  · exact .pure (accounts_undecided _)
  refine .pure (accounts_confirmed faithful fun inside => ?_)
  obtain ⟨outcome, member, is⟩ := surveys found rfl
  simp only [apply_ite (Dag.eval call), eval_fence inside, ite_self] at is
  refine ⟨outcome, List.mem_filter.2 ⟨member, ?_⟩, is⟩
  have isOld := (faithful inside).1
  rcases is with ends | ⟨ends, -⟩ <;> simp only [Outcome.isOutside, ends]
  · generalize residue.old.eval call = leaf at isOld
    cases leaf <;> simp_all [Leaf.verdict]
  · rfl

private theorem examineAll_accounts (cost : Nat) {residues : List Residue} {later : List Finding}
    {given : Prop} (faithful : ∀ residue ∈ residues, residue.Faithful old new call)
    (accounts : Accounts old new call given later) :
    Ensures (Surveys call) (examineAll old new cost later residues)
      (Accounts old new call (given ∨ ∃ residue ∈ residues, residue.region.contains call)) := by
  induction residues generalizing later given with
  | nil => exact .pure (by simpa using accounts)
  | cons residue earlier ih =>
    obtain ⟨first, rest⟩ := List.forall_mem_cons.1 faithful
    refine (examine_accounts cost first).bind fun found more => ?_
    have both : Accounts old new call (given ∨ residue.region.contains call) (found ++ later) := by
      obtain ⟨_, _⟩ := accounts
      obtain ⟨_, _⟩ := more
      constructor <;> simp only [List.mem_append] <;> grind
    simpa [or_assoc] using ih rest both

private theorem contains_all : Region.contains {} call := by
  simp only [Region.contains_iff]; grind

theorem diff_accounts (budget : Nat) (old new : Side) (call : Call) :
    Accounts old new call True (diff budget old new) := by
  have ensures : Ensures (fun _ _ => True) (findings old new) (Accounts old new call True) := by
    refine (ofSide_verdict call old).bind fun before isOld =>
      (ofSide_verdict call new).bind fun after isNew =>
        (split_splits call ..).bind fun residues ⟨keeps, covers⟩ => ?_
    have start : Accounts old new call False [] := ⟨by simp, False.elim⟩
    refine (examineAll_accounts _ (fun residue member inside => ?_) start).afresh.weaken
      fun found ⟨sound, complete⟩ => ⟨sound, fun _ differs => ?_⟩
    · obtain ⟨-, sameOld, sameNew⟩ := keeps residue (List.mem_reverse.1 member) inside
      exact ⟨sameOld ▸ isOld, sameNew ▸ isNew⟩
    · refine complete (.inr ?_) differs
      simpa using covers contains_all fun same => differs (by simpa [same, isNew] using isOld.symm)
  unfold diff
  split
  next ran => exact ensures.start ran
  next => simpa [contains_all] using accounts_undecided (call := call) {}

theorem verdict_eq_of_equivalent {budget : Nat} (h : equivalent (diff budget old new))
    (call : Call) : old.verdict call = new.verdict call :=
  Classical.byContradiction fun differs => by
    simpa [List.isEmpty_iff.1 h] using (diff_accounts budget old new call).complete trivial differs

theorem not_looser_of_nothingLooser {budget : Nat} {before after : Action}
    (h : nothingLooser (diff budget old new)) (isOld : old.verdict call = .ok before)
    (isNew : new.verdict call = .ok after) : after.looserThan before = false := by
  by_cases same : old.verdict call = new.verdict call
  · cases (isOld.symm.trans same).trans isNew
    simp [Action.looserThan]
  obtain ⟨finding, member, covers⟩ := (diff_accounts budget old new call).complete trivial same
  have passes := List.all_eq_true.1 h finding member
  cases finding <;> simp_all [Finding.Covers, Change.Includes]

theorem maySucceed_of_not_looser {before after : Action} (h : after.looserThan before = false)
    (succeeds : after.maySucceed) : before.maySucceed := by
  have lenient (action : Action) : action.maySucceed ↔ 4 ≤ action.leniency := by
    unfold Action.maySucceed Action.leniency
    grind
  simp only [Action.looserThan, lenient] at *
  grind

end Surety.Diff
