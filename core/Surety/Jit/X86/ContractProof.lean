module

public import Surety.Jit.X86.AccessProof
public import Surety.Jit.X86.ControlProof
public import Surety.Jit.X86.OpProof

/-! The x86-64 back end keeps the contract. -/

public section

namespace Surety.Jit.X86

open Surety.X86 (machine)

theorem length_op (operation : Op) : (op operation).length ≤ 64 := by
  have := length_place
  have accumulates (op source) := (encodes_accumulate op source).length.2
  have divides (source) : (divide source).length ≤ 9 := by
    cases source <;> simp [divide, arithmetic, movConstant, imm32]
  have shifts (op source) : (shift op source).length ≤ 8 := by unfold shift; split <;> simp [mov]
  have multiplies (value) := (encodes_imulConstant value).length.2
  unfold op alu move loadBigEndian
  repeat' split
  all_goals
    try simp only [mov, movConstant, arithmetic, imm32, test, List.length_append, List.length_cons,
      List.length_nil]
    grind

theorem length_jump (guard distance) :
    0 < (jump guard distance).length ∧ (jump guard distance).length ≤ 15 := by
  unfold jump
  split <;> split <;>
    first | exact (encodes_shortJump ..).length | exact (encodes_longJump ..).length

theorem length_probe (size offset ticket) :
    3 ≤ (probe size offset ticket).length ∧ (probe size offset ticket).length ≤ 64 := by
  have compares (value) := (encodes_compareLinear value).length.2
  cases offset <;> simp [probe, checkBounds, movConstant, imm32]
  grind

theorem sizes : Sizes machine backend :=
  have fits {bytes : List UInt8} (short : bytes.length ≤ 64) : Fits machine bytes :=
    ⟨Nat.one_dvd _, short⟩
  { alignment := Nat.one_dvd _
    landingPad := fits (by decide)
    link _ := ⟨fits (by simp), rfl, by decide⟩
    prologue _ := fits (by simp only [backend]; split <;> simp)
    epilogue _ := fits (by simp only [backend]; split <;> simp)
    ret trap := fits (by cases trap <;> decide)
    op _ := fits (length_op _)
    jump _ _ := fits (Nat.le_trans (length_jump ..).2 (by decide))
    call _ _ := fits (by simp [backend, length_call])
    probe _ _ _ := fits (length_probe ..).2
    recognise _ := fits (by simp [backend])
    jumpSteps _ _ := (length_jump ..).1
    callSteps _ _ := by simp [backend, length_call]
    probeSteps _ _ _ := (length_probe ..).1
    recogniseSteps _ := by simp [backend]
    secret := fits (by decide)
    loadMasked _ := rfl
    unmask _ := rfl }

theorem op_performs (env : Env machine) (operation : Op) (before after concrete)
    (runs : operation.run env.world before = some after) :
    Performs allocation env (op operation) before after concrete := by
  cases operation <;>
    simp only [Op.run, Option.bind_eq_some_iff, Option.map_eq_some_iff, Option.some.injEq,
      Option.ite_none_left_eq_some, Option.ite_none_right_eq_some] at runs
  case move => obtain ⟨_, reads, rfl⟩ := runs; exact move_performs reads
  case alu => obtain ⟨_, reads, safe, rfl⟩ := runs; exact alu_performs reads safe
  case neg => exact runs ▸ neg_performs
  case index => obtain ⟨_, reads, rfl⟩ := runs; exact index_performs reads
  case compare => obtain ⟨_, reads, rfl⟩ := runs; exact compare_performs reads
  case test => obtain ⟨_, reads, rfl⟩ := runs; exact test_performs reads
  case loadField => obtain ⟨_, finds, -, _, has, rfl⟩ := runs; exact loadField_performs finds has
  case loadCell => obtain ⟨inside, _, has, rfl⟩ := runs; exact loadCell_performs inside has
  case storeCell => obtain ⟨_, reads, inside, rfl⟩ := runs; exact storeCell_performs inside reads
  case loadLinear =>
    obtain ⟨_, has, _, finds, inside, _, reads, rfl⟩ := runs
    exact loadLinear_performs has finds inside reads

/-- The x86-64 back end keeps the contract. -/
theorem contract : Contract machine backend allocation where
  sizes := sizes
  prologue _ _ _ eq padded next := prologue_reaches eq padded next.code
  epilogue _ _ _ _ eq represents next := epilogue_reaches eq represents next.code
  ret _ _ returns landed next := ret_reaches returns landed next.code
  link _ _ reaches landed next := link_reaches reaches landed next.code
  op := op_performs
  secret _ _ _ _ _ := secret_performs
  jump _ _ _ _ _ _ _ eq decided short _ represents next := by
    subst eq; exact jump_reaches decided short represents next
  call _ _ _ _ _ _ _ has t sized near _ := call_performs has t sized near
  probe _ _ _ _ _ _ _ _ := probe_performs
  recognise _ _ _ _ _ := recognise_performs

end Surety.Jit.X86
