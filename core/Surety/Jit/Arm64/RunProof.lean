module

public import Surety.Jit.Arm64.Backend
public import Surety.Jit.EnvProof
public import Surety.Spec.Arm64
import Surety.Jit.Arm64.EncodeProof

/-!
From bytes in memory to lists of instructions. `Computes` runs straight-line code with no thought of
fetching, decoding or the `pc`, and `Computes.reaches` shows that the processor does the same.
-/

@[expose] public section

namespace Surety.Arm64

open Jit (Reaches Next)

variable {s next : State} {i : Instruction} {pc value : UInt64}
  {code rest : List Instruction} {more : List UInt8} {post : State → Prop} {d r : Register}

attribute [simp] regA regT spare regX spare' regContext lr sp zr

namespace State

/-- The state, about to run the instruction at `pc`. -/
abbrev «at» (s : State) (pc : UInt64) : State := { s with pc, expectsLandingPad := false }

theorem at_self (landed : s.expectsLandingPad = false) : s.at s.pc = s := by
  cases s; simp_all [«at»]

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

@[simp] theorem length_bytes : (i.bytes more).length = more.length + 4 := rfl

@[simp] theorem length_assemble : (assemble code).length = 4 * code.length := by
  induction code <;> simp [assemble, *]; omega

theorem assemble_append : assemble (code ++ rest) = assemble code ++ assemble rest := by
  induction code <;> simp [assemble, Instruction.bytes, *]

/-- The processor runs the instruction whose bytes are next. -/
theorem step_eq (here : Next (machine := machine) s (i.bytes more)) (fits : i.Encodable)
    (landed : s.expectsLandingPad → i.isLandingPad) : step s = execute (s.at (s.pc + 4)) i := by
  have fetched : s.memory.fetch s.pc 4 = i.bytes := by
    simpa [Memory.fetch] using
      ((Memory.hasCode_append (first := i.bytes)).1 here.code).1.fetch (Nat.le_refl 4)
  have aligned : s.pc % 4 = 0 := by
    have : 4 ∣ s.pc.toNat := here.aligned
    simp only [← UInt64.toNat_inj, UInt64.toNat_mod, UInt64.reduceToNat]
    omega
  simp +contextual [step, fetched, decode_bytes fits, aligned, landed]

/-- After one instruction comes the rest, in any state that has kept the code. -/
theorem next_rest {floor} (here : Next (machine := machine) s (i.bytes more))
    (keeps : s.memory.Keeps next.memory floor) :
    Next (machine := machine) (next.at (s.pc + 4)) more := by
  have : 4 ∣ s.pc.toNat := here.aligned
  refine ⟨keeps.hasCode ((Memory.hasCode_append (first := i.bytes)).1 here.code).2, ?_⟩
  simp only [UInt64.toNat_add, UInt64.reduceToNat]
  omega

/-- One instruction that changes neither memory nor `x18`, and then the rest. -/
theorem reaches_cons {bound total goal} (here : Next (machine := machine) s (i.bytes more))
    (fits : i.Encodable) (landed : s.expectsLandingPad → i.isLandingPad)
    (executes : execute (s.at (s.pc + 4)) i = some next)
    (after : Reaches machine bound next goal) (le : bound < total := by simp <;> omega)
    (same : next.memory = s.memory ∧ next.registers 18 = s.registers 18 := by simp) :
    Reaches machine total s goal :=
  .step ((step_eq here fits landed).trans executes) ⟨fun _ _ => by simp [same.1], same.2⟩ after le

/-- A step leaves `x18` alone, and writes only what is writable, and not below `sp`. -/
def Tidy (s next : State) : Prop :=
  next.registers 18 = s.registers 18 ∧ (next.memory = s.memory ∨
    (∃ floor, s.memory.Keeps next.memory floor) ∧
      ∀ address, address < next.sp → next.memory.byte address = s.memory.byte address)

/-- The instructions run one after another, and leave a state that meets `post`. -/
def Computes : List Instruction → State → (State → Prop) → Prop
  | [], s, post => post s
  | i :: rest, s, post => i.Encodable ∧ i.isBranch = false ∧
    ∃ next, execute s i = some next ∧ Tidy s next ∧ Computes rest next post

namespace Computes

theorem mono {weaker : State → Prop} (computes : Computes code s post)
    (implies : ∀ final, post final → weaker final) : Computes code s weaker := by
  induction code generalizing s with
  | nil => exact implies _ computes
  | cons _ _ ih =>
    obtain ⟨fits, straight, next, executes, tidy, after⟩ := computes
    exact ⟨fits, straight, next, executes, tidy, ih after⟩

theorem append (computes : Computes code s (Computes rest · post)) :
    Computes (code ++ rest) s post := by
  induction code generalizing s with
  | nil => exact computes
  | cons _ _ ih =>
    obtain ⟨fits, straight, next, executes, tidy, after⟩ := computes
    exact ⟨fits, straight, next, executes, tidy, ih after⟩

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

theorem reaches_at (computes : Computes code s post)
    (here : Next (machine := machine) (s.at pc) (assemble code ++ more)) :
    Reaches machine code.length (s.at pc) fun final => ∃ result, post result ∧
      final = result.at (pc + .ofNat (4 * code.length)) ∧ Next (machine := machine) final more := by
  induction code generalizing s pc with
  | nil => exact .done ⟨s, computes, by simp, here⟩
  | cons i rest ih =>
    obtain ⟨fits, straight, next, executes, ⟨reserved, memory⟩, after⟩ := computes
    change Next _ (i.bytes (assemble rest ++ more)) at here
    have steps : step (s.at pc) = some (next.at (pc + 4)) := by
      rw [step_eq here fits (by simp), execute_at (s := s) straight, executes]; rfl
    have ⟨⟨_, keeps⟩, above⟩ : (∃ floor, s.memory.Keeps next.memory floor) ∧
        ∀ address, address < next.sp → next.memory.byte address = s.memory.byte address :=
      memory.elim (fun same => same ▸ ⟨⟨0, .refl ..⟩, fun _ _ => rfl⟩) id
    have address : pc + .ofNat (4 * (i :: rest).length) = pc + 4 + .ofNat (4 * rest.length) := by
      rw [List.length_cons, Nat.mul_succ, Nat.add_comm, UInt64.ofNat_add, UInt64.add_assoc]; rfl
    rw [address]
    exact .step steps ⟨above, reserved⟩ (ih after (next_rest here keeps)) (by simp)

/-- The processor, on the bytes of straight-line code, does what the code computes. -/
theorem reachesIn {goal} (computes : Computes code s post) (landed : s.expectsLandingPad = false)
    (here : Next (machine := machine) s (assemble code))
    (implies : ∀ result, post result → goal (result.at (s.pc + .ofNat (assemble code).length))) :
    Reaches machine code.length s goal := by
  have := computes.reaches_at (pc := s.pc) (more := [])
  rw [State.at_self landed, List.append_nil] at this
  rw [length_assemble] at implies
  exact (this here).mono (Nat.le_refl _) fun _ ⟨_, holds, is, _⟩ => is ▸ implies _ holds

theorem reaches {goal} (computes : Computes code s post) (landed : s.expectsLandingPad = false)
    (here : Next (machine := machine) s (assemble code))
    (implies : ∀ result, post result → goal (result.at (s.pc + .ofNat (assemble code).length))) :
    Reaches machine (assemble code).length s goal :=
  (computes.reachesIn landed here implies).mono (by rw [length_assemble]; omega) fun _ => id

end Computes

end Surety.Arm64
