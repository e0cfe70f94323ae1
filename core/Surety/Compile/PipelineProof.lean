module

public import Surety.Compile.DiagramProof
public import Surety.Compile.EmitProof
public import Surety.Compile.LowerProof
public import Surety.Compile.PlainProof

/-! The passes' proofs, composed. -/

public section

namespace Surety.Compile

open Bpf

/-- Linux accepts the program, and it gives the decision's verdict in every view. -/
@[expose] def Realises (decision : Decision) (program : Program) : Prop :=
  check .seccomp program = .ok () ∧
    ∀ view code, decision.eval view = some code → Returns view code program 0 0

private theorem fit_sound {decision : Decision} {program : Program}
    (fits : fit (diagram decision).2 (diagram decision).1 = .ok program) :
    Realises decision program := by
  obtain ⟨schedule, emitted, short⟩ : ∃ schedule,
      emit (diagram decision).2 (diagram decision).1 schedule = some program ∧
        program.length ≤ maxLength := by
    grind [fit]
  obtain ⟨nonempty, acceptable, returns⟩ := emit_sound emitted
  exact ⟨acceptable.check nonempty short, fun _ _ h => returns _ _ (diagram_reaches h)⟩

private theorem plain_sound {decision : Decision} {program : Program}
    (emitted : plain decision = some program) (short : program.length ≤ maxLength) :
    Realises decision program := by
  simp only [plain] at emitted
  obtain ⟨nonempty, acceptable, returns⟩ := emit_sound emitted
  exact ⟨acceptable.check nonempty short, fun _ _ h =>
    returns _ _ ((Builder.literal_adds ..).reaches h)⟩

theorem compile_sound {policy : Policy} {bytes : ByteArray}
    (compiled : compile policy = .ok bytes) :
    ∃ program, bytes = encode program ∧ Realises (lower policy) program := by
  simp only [compile] at compiled
  split at compiled
  next program fits => cases compiled; exact ⟨program, rfl, fit_sound fits⟩
  split at compiled <;> cases compiled
  next program chosen =>
  simp only [Option.filter_eq_some_iff, Option.ite_none_right_eq_some, decide_eq_true_eq] at chosen
  exact ⟨program, rfl, plain_sound chosen.1.2 chosen.2⟩

theorem compile_ok_of_light {policy : Policy} (light : policy.weight ≤ maxLength) :
    ∃ bytes, compile policy = .ok bytes := by
  obtain ⟨program, emitted, short⟩ := plain_fits (Nat.lt_of_lt_of_le (weight_lower policy) light)
  simp only [compile]
  split <;> simp [light, emitted, Option.filter_some, short]

end Surety.Compile
