module

public import Surety.Jit.Ranges
public import Surety.Spec.Bpf

/-! Merging ranges changes neither a filter's length nor what it returns. -/

namespace Surety.Jit.Ranges

open Bpf

variable {input : Input} {state : Bpf.State} {instruction : Instruction} {program rest : Program}

theorem run_branch {comparison value ifTrue ifFalse} :
    run input (.branch comparison (.k value) ifTrue ifFalse :: rest) state =
      run input (rest.drop (if comparison.holds state.a value then ifTrue else ifFalse).toNat)
        state := by
  rw [run]; rfl

theorem run_mask {mask} : run input (.alu .and (.k mask) :: rest) state =
    run input rest { state with a := state.a &&& mask } := by
  rw [run]; rfl

theorem toNat_succ {skip : UInt8} (small : skip < 255) : (skip + 1).toNat = skip.toNat + 1 := by
  have : skip.toNat < 255 := small
  simp; omega

theorem run_leading {range} (found : leading program = some range) :
    run input program state = run input (program.tail.drop
      (if range.low ≤ state.a ∧ state.a ≤ range.high then range.inside else range.outside).toNat)
        state := by
  revert found
  fun_cases leading program <;> rintro ⟨⟩
  · simp only [run_branch, Comparison.holds, List.tail_cons]; grind
  next h =>
    obtain ⟨rfl, outside, small⟩ := h
    simp only [run_branch, Comparison.holds, List.tail_cons, decide_eq_true_eq]
    split
    · simp only [UInt8.toNat_zero, List.drop_zero, run_branch, Comparison.holds, decide_eq_true_eq]
      split
      · rw [if_neg (by grind), outside, List.drop_succ_cons]
      · rw [if_pos (by grind), toNat_succ small, List.drop_succ_cons]
    · rw [if_neg (by grind)]

theorem and_bit (value place : UInt32) :
    value &&& 1 <<< place = 1 <<< place ↔ value &&& 1 <<< place ≠ 0 := by
  have small : place.toNat % 32 < 32 := by omega
  have power : (1 <<< place).toBitVec = .twoPow 32 (place.toNat % 32) := by
    simp [BitVec.twoPow_eq]
  have filled : BitVec.twoPow 32 (place.toNat % 32) ≠ 0#32 := fun empty => by
    simpa [small] using congrArg (·.getLsbD (place.toNat % 32)) empty
  simp only [ne_eq, ← UInt32.toBitVec_inj, UInt32.toBitVec_and, power, BitVec.and_twoPow]
  split <;> simp [filled, filled.symm]

theorem run_absorb : run input (absorb instruction rest) state =
    run input (instruction :: rest) state := by
  fun_cases absorb instruction rest <;> try rfl
  next value ifTrue _ low high inside outside found h =>
    obtain ⟨rfl, same, small, ordered, adjacent⟩ := h
    let after (skip : UInt8) := run input (rest.tail.drop skip.toNat) state
    have merged (low high) : run input (.branch .ge (.k low) 0 (outside + 1) ::
        .branch .gt (.k high) outside inside :: rest.tail) state =
        after (if low ≤ state.a ∧ state.a ≤ high then inside else outside) := by
      simp only [run_branch, Comparison.holds, decide_eq_true_eq]
      split
      · simp only [UInt8.toNat_zero, List.drop_zero, run_branch, Comparison.holds]; grind
      · rw [toNat_succ small, if_neg (by grind)]; rfl
    have original : run input (.branch .eq (.k value) ifTrue 0 :: rest) state =
        after (if state.a = value ∨ low ≤ state.a ∧ state.a ≤ high then inside else outside) := by
      by_cases equal : state.a = value
      · simp [run_branch, Comparison.holds, equal, same, after]
      · simpa [run_branch, Comparison.holds, equal, after] using run_leading found
    rw [merged, original]
    congr 2
    simp only [UInt32.le_iff_toNat_le, UInt32.lt_iff_toNat_lt, ← UInt32.toNat_inj, eq_iff_iff,
      apply_ite UInt32.toNat] at ordered ⊢
    split <;> omega
  next found h =>
    obtain ⟨rfl, rfl⟩ := h
    rw [run_mask, run_mask, run_leading found, run]
    simp [step]
  next mask low high inside outside found _ h =>
    obtain ⟨rfl, rfl, single, -⟩ := h
    have same := and_bit state.a high.log2
    rw [← single] at same
    rw [run_mask, run_mask, run_leading found, run_branch]
    simp only [Comparison.holds]
    grind

theorem absorb_keeps : (absorb instruction rest).length = rest.length + 1 ∧
    (absorb instruction rest).drop 2 = rest.drop 1 := by
  cases rest with
  | nil => simp [absorb, leading]
  | cons =>
    unfold absorb
    repeat' split
    all_goals simp

/-- Whether the position is marked. Those past the end always are. -/
def Marked (targeted : Array Bool) (position : Nat) : Prop := targeted[position]?.getD true

theorem marked_mono {targeted position other} (marked : Marked targeted other) :
    Marked (markTargets position targeted instruction) other := by
  unfold markTargets mark Marked at *; grind

theorem marked_step {targeted position next skip}
    (steps : step input state instruction = .next next skip) :
    skip = 0 ∨ Marked (markTargets position targeted instruction) (position + 1 + skip) := by
  cases instruction
  case jump | branch => cases steps; unfold markTargets mark Marked; grind
  case' alu source => cases source
  all_goals
    simp only [step, loadAbsolute, Input.withBytes] at steps
    grind

/-- The merged program does the same wherever it can be entered. -/
theorem run_mergeFrom {position targeted} (skip : Nat)
    (entered : skip = 0 ∨ Marked targeted (position + skip)) :
    run input ((mergeFrom position targeted program).drop skip) state =
      run input (program.drop skip) state := by
  induction program generalizing position targeted skip state with
  | nil => rfl
  | cons instruction rest ih =>
    cases skip with
    | zero =>
      simp only [mergeFrom, List.drop_zero, apply_ite (run input · state), run_absorb, ite_self]
      rw [run, run]
      split <;> try rfl
      next steps => exact ih _ (marked_step steps)
    | succ skip =>
      have marked : Marked (markTargets position targeted instruction) (position + 1 + skip) :=
        marked_mono (by simpa [Nat.add_assoc, Nat.add_comm 1] using entered)
      rw [List.drop_succ_cons, ← ih skip (.inr marked), mergeFrom]
      split
      · rfl
      next unmarked =>
        obtain _ | skip := skip
        · exact absurd marked unmarked
        · rw [Nat.add_assoc, Nat.add_comm skip, ← List.drop_drop, absorb_keeps.2, List.drop_drop,
            Nat.add_comm 1]

theorem length_mergeFrom {position targeted} :
    (mergeFrom position targeted program).length = program.length := by
  fun_induction mergeFrom <;> simp [absorb_keeps, *]

theorem any_mergeFrom {position targeted} {test : Instruction → Bool}
    (noBranch : ∀ comparison source ifTrue ifFalse,
      test (.branch comparison source ifTrue ifFalse) = false)
    (noJump : ∀ skip, test (.jump skip) = false)
    (found : (mergeFrom position targeted program).any test) : program.any test := by
  have absorbed (instruction rest) (found : (absorb instruction rest).any test) :
      (instruction :: rest).any test := by
    revert found
    fun_cases absorb instruction rest <;> try exact id
    all_goals cases rest <;> simp +contextual [noBranch, noJump, or_imp]
  fun_induction mergeFrom <;> grind

/-- Tuning brings in nothing but jumps. -/
public theorem any_tune {blind} {test : Instruction → Bool}
    (noBranch : ∀ comparison source ifTrue ifFalse,
      test (.branch comparison source ifTrue ifFalse) = false)
    (noJump : ∀ skip, test (.jump skip) = false)
    (found : (tune blind program).any test) : program.any test := by
  cases blind
  · exact any_mergeFrom noBranch noJump found
  · exact found

/-- A filter returns the same after tuning. -/
public theorem run_tune (blind) :
    run input (tune blind program) state = run input program state := by
  cases blind
  · exact run_mergeFrom 0 (.inl rfl)
  · rfl

/-- Every instruction keeps its place. -/
public theorem length_tune (blind) : (tune blind program).length = program.length := by
  cases blind
  · exact length_mergeFrom
  · rfl

end Surety.Jit.Ranges
