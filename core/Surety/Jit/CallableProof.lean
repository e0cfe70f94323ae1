module

public import Surety.Jit.WitnessProof
public import Surety.Spec.Arm
public import Surety.Spec.Arm64
public import Surety.Spec.Ppc
public import Surety.Spec.X86
import Surety.Jit.X86.EncodeProof

/-! Each machine can call a function, and return from one. -/

public section

namespace Surety.Jit

open Witness

theorem callable_x86 (convention) : Callable (Surety.X86.machine convention) where
  aligned := by cases convention <;> decide
  reaches bytes _ short _ := by
    have : -UInt64.ofNat bytes - 5 = -.ofNat (bytes + 5) := by rw [UInt64.ofNat_add]; grind
    simp only [this, UInt64.toUInt32_neg, UInt64.toUInt32_ofNat', beq_iff_eq]
    rw [X86.extend32_neg (by omega) (by rw [maxDistance] at short; omega)]
  enter memory loads := by
    obtain ⟨returns, passed, -⟩ := by simpa only [List.forall_mem_cons] using loads
    let state : Surety.X86.State :=
      ⟨fun register => if register = .rsp then stackEnd else contextStart, codeStart, {}, memory,
        false⟩
    have stacked : state.stacked convention.word 1 = some contextStart := by
      rw [Surety.X86.State.stacked, Nat.mul_one]; exact passed
    refine ⟨state, rfl, rfl, rfl, ?_, Option.isSome_iff_exists.mpr ⟨_, returns⟩, rfl, ?_⟩
    · cases convention <;> first | rfl | exact congrArg (WordSize.bits32.wrap <| ·.getD 0) stacked
    · rintro rfl; exact Option.isSome_iff_exists.mpr ⟨_, stacked⟩
  leave state result returns := by
    obtain ⟨pc, loads⟩ := Option.isSome_iff_exists.mp returns
    refine ⟨{ ((state.set .rax result).set .rdx (result / 0x100000000)).set .rsp
      (convention.word.wrap (state.registers .rsp + .ofNat convention.word.bytes)) with
        pc, expectsLandingPad := false }, ⟨loads, ?_, ?_, rfl⟩, ?_, rfl⟩ <;>
      cases convention <;>
      simp [Surety.X86.State.set, Surety.X86.State.get32, Surety.X86.Convention.word,
        Surety.X86.preserved, Machine.wrap, joinHalves_split]

theorem callable_arm64 : Callable Arm64.machine where
  aligned := by decide
  reaches bytes _ short (aligned : 4 ∣ bytes) := by
    rw [maxDistance] at short
    simp [← UInt64.toNat_inj, UInt64.lt_iff_toNat_lt, UInt64.toNat_neg, UInt64.size]
    omega
  enter memory _ :=
    ⟨{ registers register := if register = 31 then stackEnd else contextStart
       pc := codeStart, memory
       flags := ⟨false, false, false, false⟩, expectsLandingPad := false
       key := ⟨fun address _ => address, id⟩ }, rfl, rfl, rfl, rfl, rfl, rfl, fun _ => rfl⟩
  leave state result _ :=
    ⟨{ state with
        registers register := if register = 0 then result else state.registers register
        pc := state.registers 30, expectsLandingPad := false },
      ⟨rfl, (UInt64.add_zero _).symm, rfl, rfl⟩, rfl, rfl⟩

private theorem callable_risc {design : Risc.Design} (flags : design.Flags)
    (aligned : design.stackAlignment ∣ 16 ∧ design.overhead ≤ 16)
    (reaches : ∀ displacement : UInt32, 4 ∣ displacement.toNat →
      2 ^ 32 ≤ displacement.toNat + (maxDistance + 16) → design.reaches displacement)
    (first : ∃ register ≠ design.sp, design.arguments[0]? = some register)
    (free : design.wideResult.1 ≠ design.wideResult.2 ∧
      ∀ r ∈ design.sp :: design.preserved, r ≠ design.wideResult.1 ∧ r ≠ design.wideResult.2) :
    Callable design.machine where
  aligned := ⟨⟨4, rfl⟩, aligned⟩
  reaches bytes _ short (aligned : 4 ∣ bytes) := by
    rw [maxDistance] at short reaches
    apply reaches <;> simp [UInt32.toNat_neg, UInt32.size] <;> omega
  enter memory _ := by
    obtain ⟨_, other, first⟩ := first
    exact ⟨⟨fun r => if r = design.sp then stackEnd.toUInt32 else contextStart.toUInt32,
      codeStart.toUInt32, flags, memory⟩, rfl, rfl, by simp,
      by simp [Risc.Design.argument, first, other], rfl, rfl, trivial⟩
  leave state result _ := by
    refine ⟨{ (state.set design.wideResult.1
      (result / 0x100000000).toUInt32).set design.wideResult.2
      result.toUInt32 with pc := design.returnsTo (state.registers design.link) },
      ⟨rfl, ?_, List.map_congr_left fun _ member => ?_, rfl⟩, ?_, rfl⟩
    · simp [Risc.State.set, free.2 _ (.head _), Machine.wrap, WordSize.wrap]
    · simp [Risc.State.set, free.2 _ (.tail _ member)]
    · simp only [Risc.State.set, free.1, if_true, if_false, joinHalves_split]

theorem callable_arm (divides) : Callable (Arm.design divides).machine :=
  callable_risc ⟨false, false, none⟩ ⟨⟨4, rfl⟩, Nat.zero_le _⟩ (fun displacement _ far => by
    have := displacement.toNat_lt
    simp [maxDistance, ← UInt32.toNat_inj, UInt32.lt_iff_toNat_lt, UInt32.toNat_sub] at far ⊢
    omega) ⟨0, nofun, rfl⟩ (by simp)

theorem callable_ppc : Callable Ppc.design.machine :=
  callable_risc (fun _ => false) (by decide) (fun displacement _ far => by
    have := displacement.toNat_lt
    simp [maxDistance, ← UInt32.toNat_inj, UInt32.lt_iff_toNat_lt] at far ⊢
    omega) ⟨3, by decide, rfl⟩ (by decide)

end Surety.Jit
