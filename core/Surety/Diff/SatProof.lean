module

public import Surety.Diff.Sat
import all Init.ShareCommon
import Std.Tactic.BVDecide.Bitblast.BVExpr.Circuit.Lemmas
import Surety.Bpf.CheckerProof
import Surety.Diff.RegionsProof
import Surety.Diff.Sat.ExecuteProof

/-! An accepted certificate shows that no call answers the query. -/

namespace Surety.Sat

open Bpf Std.Sat Std.Tactic.BVDecide
open Diff (Region inAny)

variable {call : Call}

theorem on_outranks (a b : Word) :
    (outranks a b).on call = decide (rank (b.on call) < rank (a.on call)) := by
  rw [Bool.eq_iff_iff, decide_eq_true_eq]
  simp only [outranks, Word.on_exceeds, Word.on_apply, Word.on_const, AluOp.apply, rank]
  generalize a.on call &&& 0xffff0000 = a, b.on call &&& 0xffff0000 = b
  simp only [Int32.lt_iff_toBitVec_slt, UInt32.toBitVec_toInt32, BitVec.slt_iff_toInt_lt,
    BitVec.toInt_eq_toNat_cond, UInt32.toNat_toBitVec, UInt32.lt_iff_toNat_lt, UInt32.toNat_add,
    UInt32.reduceToNat]
  have := a.toNat_lt
  have := b.toNat_lt
  omega

theorem run_stack {stack : Stack} (accepted : ∀ program ∈ stack, check .seccomp program = .ok ()) :
    stack.run call = .ok ((stackResult stack).on call) := by
  unfold Stack.run stackResult
  conv => lhs; rw [← Word.on_const (call := call) Action.allow.code]
  generalize Word.const Action.allow.code = winner
  induction stack generalizing winner with
  | nil => rfl
  | cons program older ih =>
    obtain ⟨result, runs⟩ := run_ok_of_check (input := .call call) (accepted _ (.head _)) rfl
    rw [List.foldl_cons, ← ih fun _ member => accepted _ (.tail _ member), List.foldlM_cons, runs]
    simp only [Word.on_choose, on_outranks, on_execute runs, decide_eq_true_eq]
    rfl

theorem on_actionCode (result : Word) :
    (actionCode result).on call = (Action.ofResult (result.on call)).code := by
  simp only [actionCode, Word.on_choose, Word.on_equals, Word.on_exceeds, Word.on_apply,
    Word.on_const, AluOp.apply, Action.ofResult, apply_ite Action.code, beq_iff_eq]
  generalize result.on call = result
  have data : result &&& 0xffff = result.toUInt16.toUInt32 := by
    apply UInt32.toNat_inj.1
    simpa using Nat.and_two_pow_sub_one_eq_mod result.toNat 16
  have over : 4095 < result.toUInt16.toUInt32 ↔ 4095 < result.toUInt16 :=
    UInt16.toUInt32_lt (a := 4095)
  simp only [data, over, Action.code, apply_ite UInt16.toUInt32]
  rfl

theorem code_inj {first second : Action} : first.code = second.code ↔ first = second := by
  refine ⟨?_, congrArg _⟩
  have small (data : UInt16) := data.toNat_lt
  cases first <;> cases second <;>
    simp only [Action.code, ← UInt32.toNat_inj, UInt32.toNat_add, UInt16.toNat_toUInt32,
      UInt32.reduceToNat, Action.trace.injEq, Action.errno.injEq, Action.trap.injEq,
      ← UInt16.toNat_inj, reduceCtorEq] <;>
    grind

theorem on_leniencyOf {code : Word} {action : Action} (is : code.on call = action.code) :
    (leniencyOf code).on call = action.leniency := by
  have small (data : UInt16) := data.toNat_lt
  have value := congrArg UInt32.toNat is
  simp only [leniencyOf, Word.on_choose, Word.on_compare, Word.on_const, Comparison.holds,
    decide_eq_true_eq, ge_iff_le, UInt32.le_iff_toNat_le, UInt32.reduceToNat]
  clear is
  generalize (code.on call).toNat = number at value
  cases action <;>
    simp only [Action.code, UInt32.toNat_add, UInt16.toNat_toUInt32, UInt32.reduceToNat] at value <;>
    simp only [Action.leniency, ← UInt16.toNat_inj, UInt16.reduceToNat] <;>
    grind

theorem on_changeBit {first second : Word} {before after : Action} (change : Change)
    (isOld : first.on call = before.code) (isNew : second.on call = after.code) :
    (change.bit first second).on call = change.holds before after := by
  rw [Bool.eq_iff_iff]
  cases change <;>
    simp [Change.bit, Change.holds, Action.looserThan, on_leniencyOf isOld, on_leniencyOf isNew,
      isOld, isNew, code_inj]

theorem on_inAnyBit (regions : List Region) : (inAnyBit regions).on call = inAny regions call := by
  unfold inAnyBit inAny
  induction regions with
  | nil => simp
  | cons _ _ ih =>
    rw [List.foldr_cons, Bit.on_or, ih]
    simp [Comparison.holds, Region.contains, Call.arch, Call.number, Bool.and_assoc]
    rfl

theorem on_bit {query : Query} (inside : inAny query.within call)
    (outside : inAny query.skipped call = false) :
    query.bit.on call = query.change.holds (.ofResult ((stackResult query.first).on call))
      (.ofResult ((stackResult query.second).on call)) := by
  rw [← Diff.inAny_coalesce] at outside
  rw [Query.bit, if_neg, Bit.on_and, Bit.on_and, Bit.on_not, on_inAnyBit, on_inAnyBit, inside,
    outside, Bool.not_false, Bool.true_and, Bool.true_and,
    on_changeBit _ (on_actionCode _) (on_actionCode _)]
  intro enclosed
  obtain ⟨inner, member, contains⟩ := List.any_eq_true.1 inside
  obtain ⟨outer, skipped, encloses⟩ := List.any_eq_true.1 (List.all_eq_true.1 enclosed inner member)
  exact List.any_eq_false.1 outside outer skipped (Region.contains_of_encloses encloses contains)

/-- If the certificate is accepted, both stacks give a verdict on every call that is asked about,
and the two do not show the change. -/
public theorem Query.refutedBy_sound {query : Query} {certificate : Array LRAT.IntAction}
    (refuted : query.refutedBy certificate) (call : Call) (inside : inAny query.within call)
    (outside : inAny query.skipped call = false) :
    ∃ first second, query.first.verdict call = .ok first ∧ query.second.verdict call = .ok second ∧
      query.change.holds first second = false := by
  simp only [refutedBy, Bool.and_eq_true, List.all_eq_true, List.mem_append] at refuted
  have accepted program (member : program ∈ query.first ∨ program ∈ query.second) :
      check .seccomp program = .ok () := by
    have := refuted.1 program member
    cases checked : check .seccomp program <;> simp_all [Except.isOk, Except.toBool]
  have never : query.bit.on call = false :=
    BVLogicalExpr.unsat_of_bitblast _ (AIG.Entrypoint.relabelNat_unsat_iff.1
      ((AIG.toCNF_equisat _).1 (LRAT.check_sound _ _ refuted.2))) (assignment call)
  refine ⟨_, _, congrArg (Except.map _) (run_stack fun _ member => accepted _ (.inl member)),
    congrArg (Except.map _) (run_stack fun _ member => accepted _ (.inr member)), ?_⟩
  rwa [on_bit inside outside] at never

end Surety.Sat
