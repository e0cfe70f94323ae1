module

public import Surety.Diff.Settle
import Surety.Bpf.EncodeProof
import Surety.Compile.PipelineProof
import Surety.Diff.CompareProof
import Surety.Diff.RegionsProof
import Surety.Diff.SatProof

/-! The answer is true, whatever the evidence. -/

public section

namespace Surety.Diff

variable {budget : Nat} {old new : Side} {evidence : Evidence} {call : Call} {before after : Action}

private theorem rank_lt_allow {action : Action} (other : action ≠ .allow) :
    rank action.code < rank Action.allow.code := by
  have range : action.code.toNat < 0x7fff0000 ∨ action = .killProcess := by
    have small (data : UInt16) := data.toNat_lt
    cases action <;>
      simp only [Action.code, UInt32.toNat_add, UInt16.toNat_toUInt32, UInt32.reduceToNat] <;>
      grind
  rcases range with low | rfl
  · have masked : (action.code &&& 0xffff0000).toNat ≤ action.code.toNat := Nat.and_le_left
    rw [show rank Action.allow.code = (0x7fff0000 : UInt32).toInt32 by decide, rank]
    generalize action.code &&& 0xffff0000 = upper at masked
    simp only [Int32.lt_iff_toBitVec_slt, UInt32.toBitVec_toInt32, BitVec.slt_iff_toInt_lt,
      BitVec.toInt_eq_toNat_cond, UInt32.toNat_toBitVec, UInt32.reduceToNat]
    omega
  · decide

/-- A policy's one filter returns its verdict. -/
theorem run_filters {policy : Policy} {stack : Stack}
    (is : (Side.policy policy).filters = some stack) (call : Call) :
    ∃ program, stack = [program] ∧
      Bpf.run (.call call) program = .ok (policy.verdict call).code := by
  cases compiled : Compile.compile policy with
  | error => simp [Side.filters, compiled, Except.toOption] at is
  | ok bytes =>
    obtain ⟨program, rfl, -, returns⟩ := Compile.compile_sound compiled
    obtain rfl : [program] = stack := by
      simpa [Side.filters, compiled, Bpf.decode_encode, Except.toOption] using is
    exact ⟨program, rfl, (returns _ _ (Compile.lower_verdict policy call)).run⟩

theorem verdict_filters {side : Side} {stack : Stack} (is : side.filters = some stack)
    (call : Call) : stack.verdict call = side.verdict call := by
  cases side with
  | stack filters => cases is; rfl
  | policy policy =>
    obtain ⟨program, rfl, runs⟩ := run_filters is call
    have wins (action : Action) : (if rank action.code < rank Action.allow.code then action.code
        else Action.allow.code) = action.code := by
      by_cases allows : action = .allow
      · rw [allows, ite_self]
      · exact if_pos (rank_lt_allow allows)
    rw [Stack.verdict, Stack.run, List.foldlM_cons, runs]
    exact congrArg (fun result => Except.ok (Action.ofResult result)) (wins _)

private theorem ruledOut_sound {change : Sat.Change} {within skipped : List Region} {certificate}
    (ruled : ruledOut old new change within skipped certificate) (inside : inAny within call)
    (outside : inAny skipped call = false) :
    ∃ before after, old.verdict call = .ok before ∧ new.verdict call = .ok after ∧
      change.holds before after = false := by
  simp only [ruledOut, Bool.or_eq_true, List.isEmpty_iff, Option.any_eq_true] at ruled
  rcases ruled with rfl | ⟨steps, -, refuted⟩
  · cases inside
  split at refuted
  next isOld isNew =>
    rw [← verdict_filters isOld, ← verdict_filters isNew]
    exact Sat.Query.refutedBy_sound refuted call inside outside
  next => cases refuted

private theorem looserThan_self (action : Action) : action.looserThan action = false := by
  simp [Action.looserThan]

private theorem confirmExample_sound {kind : Sat.Change} {examples : List (Region × Call)}
    {change : Change} (listed : change ∈ examples.filterMap (confirmExample old new kind)) :
    kind.holds change.old change.new ∧ change.Includes old new change.witness := by
  obtain ⟨⟨region, witness⟩, -, confirmed⟩ := List.mem_filterMap.1 listed
  simp only [confirmExample] at confirmed
  repeat' split at confirmed
  all_goals cases confirmed
  simp_all [Change.Includes]

/-- A call that the sides treat differently is listed by the diagrams, or left by them. -/
private theorem listed_or_left (budget : Nat) (differs : old.verdict call ≠ new.verdict call) :
    (∃ change ∈ changesIn (diff budget old new), change.Includes old new call) ∨
      inAny (undecidedIn (diff budget old new)) call := by
  obtain ⟨finding, listed, covers⟩ := (diff_accounts budget old new call).complete trivial differs
  cases finding with
  | change change => exact .inl ⟨change, mem_changesIn.2 listed, covers⟩
  | undecided region => exact .inr (inAny_undecidedIn listed covers)

private theorem skipped_of_differs {within skipped : List Region} {certificate}
    (ruled : ruledOut old new .differs within skipped certificate) (inside : inAny within call)
    (differs : old.verdict call ≠ new.verdict call) : inAny skipped call := by
  refine Bool.not_eq_false _ ▸ fun outside => ?_
  obtain ⟨before, after, isOld, isNew, same⟩ := ruledOut_sound ruled inside outside
  simp_all [Sat.Change.holds]

private theorem differs_of_looser (isOld : old.verdict call = .ok before)
    (isNew : new.verdict call = .ok after) (looser : after.looserThan before) :
    old.verdict call ≠ new.verdict call := fun same => by
  cases (isOld.symm.trans same).trans isNew
  simp [looserThan_self] at looser

/-- What `looserListed` shows. -/
private theorem skipped_of_looser {within first later : List Region} {anyProof looserProof}
    (ruled : ((ruledOut old new .differs within (first ++ later) anyProof && later.isEmpty) ||
      ruledOut old new .loosens within first looserProof) = true)
    (inside : inAny within call) (isOld : old.verdict call = .ok before)
    (isNew : new.verdict call = .ok after) (looser : after.looserThan before) :
    inAny first call := by
  simp only [Bool.or_eq_true, Bool.and_eq_true, List.isEmpty_iff] at ruled
  rcases ruled with ⟨ruled, rfl⟩ | ruled
  · simpa using skipped_of_differs ruled inside (differs_of_looser isOld isNew looser)
  · refine Bool.not_eq_false _ ▸ fun outside => ?_
    obtain ⟨_, _, _, _, _⟩ := ruledOut_sound ruled inside outside
    simp_all [Sat.Change.holds]

theorem settle_changes {change : Change} :
    change ∈ (settle budget old new evidence).changes ↔ .change change ∈ diff budget old new :=
  mem_changesIn

theorem settle_solved {change : Change}
    (listed : change ∈ (settle budget old new evidence).solved) :
    change.old ≠ change.new ∧ change.Includes old new change.witness := by
  have differs {kind : Sat.Change} (holds : kind.holds change.old change.new) :
      change.old ≠ change.new := fun same => by
    cases kind <;> simp [Sat.Change.holds, same, looserThan_self] at holds
  rcases List.mem_append.1 listed with listed | listed <;>
    exact (confirmExample_sound listed).imp_left differs

theorem settle_lists (differs : old.verdict call ≠ new.verdict call) :
    (∃ change ∈ (settle budget old new evidence).changes, change.Includes old new call) ∨
      (∃ change ∈ (settle budget old new evidence).solved, change.region.contains call) ∨
      inAny (settle budget old new evidence).undecided call := by
  refine (listed_or_left budget differs).imp_right fun left => ?_
  simp only [settle]
  split
  next listed =>
    have skipped := skipped_of_differs (Bool.and_eq_true_iff.1 listed).1 left differs
    generalize evidence.looser.examples.filterMap _ = looser,
      evidence.other.examples.filterMap _ = other at skipped ⊢
    clear listed left
    simp only [inAny, List.any_append, List.any_map, Bool.or_eq_true, List.any_eq_true,
      List.mem_append, Function.comp] at skipped ⊢
    grind
  next => exact .inr left

theorem settle_lists_looser (isOld : old.verdict call = .ok before)
    (isNew : new.verdict call = .ok after) (looser : after.looserThan before) :
    (∃ change ∈ (settle budget old new evidence).changes ++ (settle budget old new evidence).solved,
      change.region.contains call ∧ change.new.looserThan change.old) ∨
      inAny (settle budget old new evidence).undecided call := by
  rcases listed_or_left budget (differs_of_looser isOld isNew looser) with
    ⟨change, listed, includes⟩ | left
  · exact .inl ⟨change, List.mem_append_left _ listed, by simp_all [Change.Includes]⟩
  simp only [settle]
  split
  next listed =>
    have skipped := skipped_of_looser (Bool.and_eq_true_iff.1 listed).2 left isOld isNew looser
    simp only [inAny, List.any_append, List.any_map, Bool.or_eq_true] at skipped ⊢
    refine skipped.imp (fun found => ?_) .inl
    obtain ⟨change, listed, inside⟩ := List.any_eq_true.1 found
    exact ⟨change, List.mem_append_right _ (List.mem_append_left _ listed), inside,
      (confirmExample_sound listed).1⟩
  next => exact .inr left

theorem settle_equivalent (answer : (settle budget old new evidence).equivalent) (call : Call) :
    old.verdict call = new.verdict call := by
  have empty : ((settle budget old new evidence).changes.isEmpty &&
    (settle budget old new evidence).solved.isEmpty &&
    (settle budget old new evidence).undecided.isEmpty) = true := answer
  simp only [Bool.and_eq_true, List.isEmpty_iff] at empty
  refine Classical.byContradiction fun differs => ?_
  simpa [empty, inAny] using settle_lists (budget := budget) (evidence := evidence) differs

theorem settle_nothingLooser (answer : (settle budget old new evidence).nothingLooser)
    (isOld : old.verdict call = .ok before) (isNew : new.verdict call = .ok after) :
    after.looserThan before = false := by
  refine Bool.eq_false_iff.2 fun looser => ?_
  obtain ⟨rest, passes⟩ := Bool.and_eq_true_iff.1 answer
  obtain ⟨ruled, empty⟩ := Bool.and_eq_true_iff.1 rest
  rcases listed_or_left budget (differs_of_looser isOld isNew looser) with
    ⟨change, listed, includes⟩ | left
  · have := List.all_eq_true.1 passes change listed
    clear answer rest ruled empty passes
    simp_all [Change.Includes]
  · have skipped := skipped_of_looser ruled left isOld isNew looser
    rw [List.isEmpty_iff.1 empty] at skipped
    cases skipped

end Surety.Diff
