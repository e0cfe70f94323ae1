module

public import Surety.Compile.DiagramProof
public import Surety.Compile.EmitProof
public import Surety.Compile.LowerProof
public import Surety.Compile.PlainProof

/-! The passes' proofs, composed. -/

public section

namespace Surety.Compile

open Bpf

theorem compile_sound {policy : Policy} {bytes : ByteArray}
    (compiled : compile policy = .ok bytes) :
    ∃ program, bytes = encode program ∧ check .seccomp program = .ok () ∧
      ∀ view code, (lower policy).eval view = some code → Returns view code program 0 0 := by
  simp only [compile] at compiled
  split at compiled <;> cases compiled
  next program chosen =>
  refine ⟨program, rfl, ?_⟩
  simp only [Option.orElse_eq_orElse, Option.orElse_eq_or, Option.or_eq_some_iff,
    Option.filter_eq_some_iff, decide_eq_true_eq] at chosen
  obtain ⟨emitted, short⟩ | ⟨-, emitted, short⟩ := chosen
  · simp only [tuned] at emitted
    obtain ⟨nonempty, acceptable, returns⟩ := emit_sound emitted
    exact ⟨acceptable.check nonempty short, fun _ _ h => returns _ _ (diagram_reaches h)⟩
  · simp only [plain] at emitted
    obtain ⟨nonempty, acceptable, returns⟩ := emit_sound emitted
    exact ⟨acceptable.check nonempty short, fun _ _ h =>
      returns _ _ ((Builder.literal_adds ..).reaches h)⟩

theorem compile_ok_of_light {policy : Policy} (light : policy.weight ≤ maxLength) :
    ∃ bytes, compile policy = .ok bytes := by
  obtain ⟨program, emitted, short⟩ := plain_fits (Nat.lt_of_lt_of_le (weight_lower policy) light)
  simp only [compile, emitted]
  cases (tuned (lower policy)).filter _ <;> simp [Option.filter_some, short]

end Surety.Compile
