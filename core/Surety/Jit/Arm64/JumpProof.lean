module

public import Surety.Jit.Arm64.RepresentsProof

/-! Jumps of any length, the loader's among them. -/

public section

namespace Surety.Arm64

open Jit (Reaches Next Distance)

variable {env : Jit.Env machine} {state : Jit.State} {s : State}
  {condition : Jit.Condition} {outcome : Bool} {offset : Int} {distance : Distance}
  {more : List UInt8} {goal : State → Prop} {bound : Nat}

theorem execute_branchIf : execute s (branchIf condition outcome offset) =
    some (if flag s condition = outcome then s.branch offset else s) := by
  cases condition <;> cases outcome <;>
    simp only [branchIf, execute, flag, Condition.holds, State.get] <;> grind

theorem encodable_branchIf
    (near : -branchRange condition ≤ offset ∧ offset < branchRange condition) :
    (branchIf condition outcome offset).Encodable := by
  cases condition <;> exact near

theorem reaches_b (here : Next (machine := machine) s ((Instruction.b offset).bytes more))
    (fits : (Instruction.b offset).Encodable) (landed : s.expectsLandingPad = false)
    (arrives : goal (s.at (s.pc + .ofInt (4 * offset)))) : Reaches machine (bound + 1) s goal :=
  reaches_cons (bound := 0) here fits (by simp [landed]) (congrArg some State.pc_branch)
    (.done arrives)

theorem reaches_branchIf
    (here : Next (machine := machine) s ((branchIf condition outcome offset).bytes more))
    (near : -branchRange condition ≤ offset ∧ offset < branchRange condition)
    (landed : s.expectsLandingPad = false)
    (taken : flag s condition = outcome → goal (s.at (s.pc + .ofInt (4 * offset))))
    (skipped : flag s condition ≠ outcome → Reaches machine bound (s.at (s.pc + 4)) goal) :
    Reaches machine (bound + 1) s goal := by
  have executes := @execute_branchIf (s.at (s.pc + 4)) condition outcome offset
  rw [State.pc_branch, show flag (s.at (s.pc + 4)) = flag s from rfl] at executes
  split at executes <;>
    refine reaches_cons (bound := bound) here (encodable_branchIf near) (by simp [landed])
      executes ?_
  · exact .done (taken ‹_›)
  · exact skipped ‹_›

/-- A branch that follows `before` instructions of its jump goes where the jump should. -/
theorem branchOffset_arrives (pc : UInt64) (before : Nat) (aligned : 4 ∣ distance.bytes) :
    pc + .ofNat (4 * before) + .ofInt (4 * branchOffset before distance) =
      distance.target pc (4 * (before + 1)) := by
  have := pc.toNat_lt
  cases distance <;>
    simp only [branchOffset, Distance.target, Distance.bytes, ← UInt64.toNat_inj, UInt64.ofInt,
      UInt64.toNat_add, UInt64.toNat_sub, UInt64.toNat_ofNat'] at aligned ⊢ <;> omega

theorem branchOffset_fits {before : Nat} (short : distance.bytes < Jit.maxDistance)
    (few : before ≤ 16 := by omega) :
    -0x2000000 ≤ branchOffset before distance ∧ branchOffset before distance < 0x2000000 := by
  cases distance <;> simp only [branchOffset, Distance.bytes, Jit.maxDistance] at short ⊢ <;> omega

theorem jump_correct {guard : Jit.Guard} {taken} (known : guard.taken state = some taken)
    (short : distance.bytes < Jit.maxDistance) (aligned : 4 ∣ distance.bytes)
    (rep : Represents env state s) {code} (is : code = jump guard distance)
    (here : Next (machine := machine) s (assemble code)) :
    Reaches machine code.length s fun final => Represents env state final ∧
      final.pc = if taken then distance.target s.pc (4 * code.length)
        else s.pc + .ofNat (4 * code.length) := by
  have first : s.pc + .ofInt (4 * branchOffset 0 distance) = distance.target s.pc 4 := by
    simpa using branchOffset_arrives s.pc 0 aligned
  cases guard with
  | always =>
    cases known; subst is
    exact reaches_b here (branchOffset_fits short) rep.landed ⟨rep.at _, first⟩
  | when condition outcome =>
    obtain ⟨actual, decided, rfl⟩ := Option.map_eq_some_iff.1 known
    obtain rfl : flag s condition = actual := Option.some.inj (rep.flags _ _ decided)
    simp only [jump] at is
    split at is <;> subst is
    next near =>
      exact reaches_branchIf here near rep.landed (fun h => ⟨rep.at _, by simpa [h] using first⟩)
        fun h => .done ⟨rep.at _, by simp [h]⟩
    next =>
      refine reaches_branchIf here (by cases condition <;> decide) rep.landed
        (fun h => ⟨rep.at _, by simp [h]; rfl⟩) fun h => ?_
      refine reaches_b (next_rest here (.refl _ 0)) (branchOffset_fits short) rfl ⟨rep.at _, ?_⟩
      rw [if_pos (by simpa using h)]
      exact branchOffset_arrives s.pc 1 aligned

/-- The jump that the specification asks of a loader is a `b` that goes where it says. -/
theorem loader_jump {displacement : UInt64} (near : machine.reaches displacement) :
    ∃ offset, (Instruction.b offset).Encodable ∧ .ofInt (4 * offset) = displacement ∧
      machine.jump displacement = (Instruction.b offset).bytes := by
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
  · simp only [Instruction.bytes, word, List.map, List.cons.injEq, ← UInt8.toNat_inj,
      UInt8.toNat_ofNat', UInt32.toNat_toUInt8, UInt32.toNat_div, UInt32.toNat_ofNat',
      Nat.mod_eq_of_lt small, UInt32.reduceToNat, Nat.reducePow, Nat.div_one, and_self]

end Surety.Arm64
