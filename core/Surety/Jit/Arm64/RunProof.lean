module

public import Surety.Jit.Arm64.Backend
public import Surety.Jit.Fixed.ContractProof
import Surety.Jit.Arm64.EncodeProof
import Surety.Jit.Fixed.FieldProof

/-! How arm64 runs the bytes of an instruction, and the commonest kinds of step. -/

@[expose] public section

namespace Surety.Arm64

open Jit (Next Tidy)
open Jit.Fixed (wordBytes)

variable {s : State} {i : Instruction} {pc value : UInt64}
  {rest : List Instruction} {post : State → Prop} {d r : Register}

attribute [simp] regA regT spare regX spare' regContext lr sp zr

namespace State

/-- The state, about to run the instruction at `pc`. -/
abbrev «at» (s : State) (pc : UInt64) : State := { s with pc, expectsLandingPad := false }

@[simp] theorem registers_set :
    (s.set d value).registers r = if r = d ∧ d ≠ 31 then value else s.registers r := by
  by_cases d = 31 <;> simp [set, setOrSp, *]

@[simp] theorem memory_set : (s.set d value).memory = s.memory := by unfold set; split <;> rfl
@[simp] theorem flags_set : (s.set d value).flags = s.flags := by unfold set; split <;> rfl
@[simp] theorem key_set : (s.set d value).key = s.key := by unfold set; split <;> rfl

@[simp] theorem expectsLandingPad_set :
    (s.set d value).expectsLandingPad = s.expectsLandingPad := by
  unfold set; split <;> rfl

theorem set_at : (s.at pc).set d value = (s.set d value).at pc := by unfold set; split <;> rfl

theorem set_set (first : UInt64) : (s.set d first).set d value = s.set d value := by
  unfold set setOrSp
  split
  · rfl
  · congr 1; funext other; grind

theorem setResult_at {immediate result} :
    (s.at pc).setResult immediate d result = (s.setResult immediate d result).at pc := by
  obtain ⟨_, _ | _⟩ := result <;> cases immediate <;> simp only [setResult, set_at] <;> rfl

theorem transfer_at {address count transfer} : (s.at pc).transfer d address count transfer =
    (s.transfer d address count transfer).map (·.at pc) := by
  cases transfer <;> simp only [State.transfer, Option.map_map]
  · rfl
  · congr 1; funext _; exact set_at

theorem pc_branch {offset : Int} :
    (s.at (pc + 4)).branch offset = s.at (pc + .ofInt (4 * offset)) := by
  simp only [branch, «at», State.mk.injEq, true_and, and_true, ← UInt64.toNat_inj, UInt64.ofInt,
    UInt64.toNat_add, UInt64.toNat_ofNat', UInt64.reduceToNat]
  omega

end State

/-- Whether the instruction reads or writes the `pc`. -/
@[simp] def Instruction.isBranch : Instruction → Bool
  | .b .. | .bCond .. | .testSign .. | .bl .. | .ret => true
  | _ => false

theorem execute_at (straight : i.isBranch = false) :
    execute (s.at pc) i = (execute s i).map (·.at pc) := by
  have base (s : State) n : (s.at pc).base n = s.base n := rfl
  cases i <;> simp only [Instruction.isBranch, reduceCtorEq] at straight <;>
    simp only [execute, State.set32, State.set_at, State.setResult_at, State.transfer_at, base,
      Option.map_some, Option.bind_eq_bind, Option.map_bind, Option.bind_map, Function.comp_def,
      apply_ite (Option.map _)] <;> rfl

/-- The processor runs the instruction whose bytes are next. -/
theorem step_eq (here : Next (machine := machine) s (wordBytes .little i.encode))
    (fits : i.Encodable)
    (landed : s.expectsLandingPad → i.isLandingPad) : step s = execute (s.at (s.pc + 4)) i := by
  have fetched : s.memory.fetch s.pc 4 = _ := Jit.Fixed.fetch_word here
  have word : firstWord (wordBytes .little i.encode) = _ :=
    Jit.Fixed.firstWord_wordBytes (order := .little) (encode_lt i)
  have aligned : s.pc % 4 = 0 := by
    have : 4 ∣ s.pc.toNat := here.aligned
    simp only [← UInt64.toNat_inj, UInt64.toNat_mod, UInt64.reduceToNat]
    omega
  simp +contextual [step, decode, fetched, word, decodeWord_encode fits, aligned, landed]

/-- How arm64 runs its instructions. -/
abbrev processor : Jit.Fixed.Processor machine Instruction where
  «at» := State.at
  pc_at _ _ := rfl
  at_wrap _ _ := rfl
  at_at _ _ _ := rfl
  at_self := by rintro ⟨⟩ ⟨⟩ _; rfl
  jumped _ _ := ⟨⟨rfl, rfl, rfl, rfl⟩, rfl, rfl, rfl⟩
  reserved _ _ := rfl
  alignment := by decide
  order := .little
  encode := Instruction.encode
  Encodable := Instruction.Encodable
  isBranch := Instruction.isBranch
  execute := execute
  aligned := rfl
  step_eq _ _ _ fits here := step_eq here fits nofun
  execute_at _ _ _ := execute_at

/-- The instructions run one after another, and leave a state that meets the condition. -/
abbrev Computes := processor.Computes

namespace Computes

/-- An instruction that writes one register. -/
theorem set (executes : execute s i = some (s.set d value)) (free : d ≠ 18)
    (after : Computes rest (s.set d value) post) (fits : i.Encodable := by trivial)
    (straight : i.isBranch = false := by rfl) : Computes (i :: rest) s post :=
  ⟨fits, straight, _, executes, ⟨by simp [free.symm], .inl State.memory_set⟩, after⟩

/-- An addition or a bitwise operation. -/
theorem result {immediate result} (executes : execute s i = some (s.setResult immediate d result))
    (free : d ≠ 18) (after : Computes rest (s.setResult immediate d result) post)
    (fits : i.Encodable := by trivial) (straight : i.isBranch = false := by rfl) :
    Computes (i :: rest) s post := by
  refine ⟨fits, straight, _, executes, ?_, after⟩
  obtain ⟨_, _ | _⟩ := result <;> cases immediate <;>
    simp [Tidy, State.setResult, State.setOrSp, free.symm]

end Computes

end Surety.Arm64
