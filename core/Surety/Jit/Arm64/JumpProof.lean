module

public import Surety.Jit.Arm64.RepresentsProof
import Surety.Jit.Fixed.FieldProof

/-! Branches, the loader's among them. -/

public section

namespace Surety.Arm64

open Jit.Fixed

variable {s : State} {condition : Jit.Condition} {outcome : Bool} {offset : Int}

theorem execute_branchIf : execute s (branchIf condition outcome offset) =
    some (if flag s condition = outcome then s.branch offset else s) := by
  cases condition <;> cases outcome <;>
    simp only [branchIf, execute, flag, Condition.holds, State.get] <;> grind

/-- The jump that the specification asks of a loader is a `b` that goes where it says. -/
theorem loader_jump {displacement : UInt64} (near : machine.reaches displacement) :
    ∃ offset, (Instruction.b offset).Encodable ∧ .ofInt (4 * offset) = displacement ∧
      machine.jump displacement = processor.bytes [.b offset] := by
  have := displacement.toNat_lt
  simp only [Bool.and_eq_true, beq_iff_eq, decide_eq_true_eq, ← UInt64.toNat_inj, UInt64.toNat_mod,
    UInt64.lt_iff_toNat_lt, UInt64.toNat_add, UInt64.reduceToNat] at near
  obtain ⟨offset, value⟩ : ∃ offset : Int,
    4 * offset = ((displacement.toNat + 0x8000000) % 2 ^ 64 : Nat) - 0x8000000 :=
    ⟨((displacement.toNat + 0x8000000) % 2 ^ 64 / 4 : Nat) - 0x2000000, by omega⟩
  have word : (Instruction.b offset).encode = 0x14000000 + bits displacement.toNat 27 2 := by
    simp only [Instruction.encode, appendField, signed, bits]; omega
  have small : 0x14000000 + bits displacement.toNat 27 2 < 2 ^ 32 := by unfold bits; omega
  refine ⟨offset, by simp only [Instruction.Encodable]; omega, ?_, ?_⟩
  · simp only [← UInt64.toNat_inj, UInt64.ofInt, UInt64.toNat_ofNat']; omega
  · exact (arrange_bytesOf (order := .little) small).trans (congrArg (wordBytes _ · []) word.symm)

theorem branches (signs : Bool) : Branches processor (emitters signs) allocation where
  reach _ near := by simp only [Instruction.Encodable, Reachable] at near ⊢; omega
  range condition := by cases condition <;> simp [branchRange]
  branch _ _ _ := congrArg some State.pc_branch
  branchIf s pc condition _ _ _ near known := by
    cases known
    refine ⟨by cases condition <;> exact near, execute_branchIf.trans ?_⟩
    rw [State.pc_branch, apply_ite (processor.at s)]
    rfl
  loader _ := ⟨rfl, rfl, fun near =>
    have ⟨offset, fits, goes, bytes⟩ := loader_jump near
    ⟨offset, fits, bytes, goes⟩⟩
  ret := ⟨trivial, fun s _ => ⟨s.registers 30, rfl, rfl, (UInt64.add_zero _).symm, rfl, rfl⟩⟩
  lands := .inr ⟨rfl, fun _ here => step_eq (i := .bti) here trivial fun _ => rfl⟩

end Surety.Arm64
