module

public import Surety.Jit.X86.AccessProof
public import Surety.Jit.X86.CallProof
public import Surety.Jit.X86.ControlProof
public import Surety.Jit.X86.OpProof

/-! The x86 back end keeps the contract, under each calling convention. -/

public section

namespace Surety.Jit.X86

open Surety.X86 (machine Convention)

variable (convention : Convention)

theorem length_op (word) (operation : Op) : (op word operation).length ≤ 32 := by
  have := length_place
  have accumulates (op source) := (encodes_accumulate (word := word) op source).length.2
  have divides (source) : (divide source).length ≤ 9 := by
    cases source <;> simp [divide, arithmetic, movConstant, imm32]
  have shifts (op source) : (shift op source).length ≤ 8 := by unfold shift; split <;> simp [mov]
  have multiplies (value) := (encodes_imulConstant (word := word) value).length.2
  unfold op alu move loadBigEndian wide
  repeat' split
  all_goals
    try simp only [mov, movConstant, arithmetic, imm32, test, List.length_append, List.length_cons,
      List.length_nil]
    grind

theorem length_jump (guard distance) :
    0 < (jump guard distance).length ∧ (jump guard distance).length ≤ 15 := by
  unfold jump
  split <;> split <;>
    first | exact (encodes_shortJump (word := .bits64) ..).length
          | exact (encodes_longJump (word := .bits64) ..).length

theorem length_probe (word size offset ticket) :
    7 ≤ (probe word size offset ticket).length ∧ (probe word size offset ticket).length ≤ 32 := by
  have compares (value) := (encodes_compareLinear (word := word) value).length.2
  cases offset
  · cases word <;> simp [probe, saturatedEnd, endOfLoad, wide, mov, shift, op, arithmetic]
  · simp [probe, movConstant, imm32]; grind

theorem sizes : Sizes (machine convention) (backend convention) :=
  have fits {bytes : List UInt8} {limit} (short : bytes.length ≤ limit) :
      Fits (machine convention) bytes limit := ⟨Nat.one_dvd _, short⟩
  { alignment := Nat.one_dvd _
    landingPad := fits (by simp)
    link _ := ⟨fits (by simp), rfl, Nat.zero_lt_succ _⟩
    prologue frame := fits <| by
      have := (@length_adjust convention.word true frame).2; have :=
        length_place .eax (.displaced .rsp 4)
      cases convention <;> simp [backend, prologue, pushes, borrowed, Convention.word] at * <;>
        omega
    epilogue frame := fits <| by
      have := (@length_adjust convention.word false frame).2
      cases convention <;> simp [backend, epilogue, pops, borrowed, Convention.word] at * <;> omega
    ret trap := fits (by cases trap <;> simp [backend])
    op _ := fits (Nat.le_trans (length_op ..) Op.limit_ge)
    jump _ _ := fits (Nat.le_trans (length_jump ..).2 (by decide))
    call _ _ := fits (Nat.le_trans (length_call ..).2.2 (by decide))
    probe _ _ _ := fits (length_probe ..).2
    recognise _ := fits (by simp [backend])
    jumpSteps _ _ := (length_jump ..).1
    callSteps _ _ := Nat.le_trans (by cases convention <;> decide) (length_call ..).2.1
    probeSteps _ _ _ := Nat.le_trans (by cases convention <;> decide) (length_probe ..).1
    recogniseSteps _ := by simp [backend]
    secret := fits (by cases convention <;> decide)
    loadMasked _ := rfl
    unmask _ := rfl }

theorem op_performs (env : Env (machine convention)) (operation : Op) (before after concrete)
    (single : env.world.pairs → false) (runs : operation.run env.world before = some after) :
    Performs (allocation convention) env (op convention.word operation) before after concrete := by
  cases operation <;>
    simp only [Op.run, Option.bind_eq_some_iff, Option.map_eq_some_iff, Option.some.injEq,
      Option.ite_none_left_eq_some, Option.ite_none_right_eq_some] at runs
  case move => obtain ⟨_, reads, rfl⟩ := runs; exact move_performs reads
  case alu => obtain ⟨_, reads, safe, rfl⟩ := runs; exact alu_performs reads safe
  case neg => exact runs ▸ neg_performs
  case index => obtain ⟨_, reads, rfl⟩ := runs; exact index_performs reads
  case compare => obtain ⟨_, reads, rfl⟩ := runs; exact compare_performs reads
  case either => cases single runs.1.1
  case test => obtain ⟨_, reads, rfl⟩ := runs; exact test_performs reads
  case loadField => obtain ⟨_, finds, -, _, has, rfl⟩ := runs; exact loadField_performs finds has
  case loadLength => obtain ⟨_, has, rfl⟩ := runs; exact loadLength_performs has
  case loadCell => obtain ⟨inside, _, has, rfl⟩ := runs; exact loadCell_performs inside has
  case storeCell => obtain ⟨_, reads, inside, rfl⟩ := runs; exact storeCell_performs inside reads
  case loadLinear =>
    obtain ⟨_, has, _, finds, inside, _, reads, rfl⟩ := runs
    exact loadLinear_performs has finds inside reads

/-- The x86 back end keeps the contract. -/
theorem contract : Contract (machine convention) (backend convention) (allocation convention) where
  sizes := sizes convention
  prologue env _ _ := Mover.Keeps.enters keeps (.inr ⟨nofun, Nat.one_dvd _, fun here =>
    Encodes.step (decoded := .endbr) ⟨fun _ => by cases convention <;> rfl, by simp⟩ here.code
      (.inr rfl)⟩) (prologue_does env · rfl)
  epilogue _ _ _ _ is represents := (epilogue_does represents is).leaves represents.landed
  ret _ _ := ret_reaches
  link _ _ reaches landed next := link_reaches reaches landed next.code
  op := op_performs convention
  secret _ _ _ _ _ := secret_performs
  jump _ _ _ _ _ _ _ eq decided short _ represents next := by
    subst eq; exact jump_reaches decided short represents next.code
  call _ _ _ _ _ _ _ has t sized near _ := call_performs has t sized near
  probe _ _ _ _ _ _ _ _ := probe_performs
  recognise _ _ _ _ _ := recognise_performs

end Surety.Jit.X86
