module

public import Surety.Jit.Arm64.RepresentsProof
import Surety.Jit.Arm64.CallProof
import Surety.Jit.Arm64.OperationProof

/-! The arm64 back end keeps the contract, with and without signed return addresses. -/

namespace Surety.Arm64

open Jit (Reaches Next Fits)

variable {env : Jit.Env machine} {state : Jit.State} {s : State} {source : Jit.Operand}

theorem length_withRegister {use : Register → List Instruction} (short : ∀ m, (use m).length ≤ 2) :
    (withRegister source use).length ≤ 4 := by
  cases source <;> grind [withRegister, length_loadConstant]

theorem length_addOperand {op opposite d n} : (addOperand op opposite d n source).length ≤ 4 := by
  fun_cases addOperand op opposite d n source <;>
    first | exact length_withRegister (by simp) | simp

theorem length_logicOperand {op d} : (logicOperand op d source).length ≤ 4 := by
  fun_cases logicOperand op d source <;> first | exact length_withRegister (by simp) | simp

theorem length_arithmetic {op} : (arithmetic op source).length ≤ 4 := by
  fun_cases arithmetic op source <;>
    simp [length_addOperand, length_logicOperand, length_withRegister]

theorem length_loadAt {size d n offset} : (loadAt size d n offset).length ≤ 2 := by
  fun_cases loadAt size d n offset <;> simp

theorem length_operation (op) : (operation op).length ≤ 4 := by
  have (size : Bpf.Size) : (swapBytes size).length ≤ 1 := by cases size <;> decide
  fun_cases operation op <;>
    grind [length_addOperand, length_logicOperand, length_arithmetic, length_loadAt,
      length_loadConstant]

theorem length_probe {size offset ticket} :
    1 ≤ (probe size offset ticket).length ∧ (probe size offset ticket).length ≤ 4 := by
  cases offset <;> simp [probe, checkBounds]

theorem fits_assemble {code : List Instruction} (short : code.length ≤ 16) :
    Fits machine (assemble code) := by
  simp only [Fits, length_assemble]; omega

theorem sizes (signs : Bool) : Jit.Sizes machine (backend signs) where
  alignment := by decide
  landingPad := by simp [Fits]
  link _ := by simp [Fits]
  prologue _ := fits_assemble (by grind [prologue])
  epilogue _ := fits_assemble (by grind [epilogue])
  ret trap := by cases trap <;> simp [Fits, backend, speculationBarrier]
  op op := fits_assemble (Nat.le_trans (length_operation op) (by decide))
  jump guard distance := fits_assemble (by fun_cases jump guard distance <;> simp)
  call errand _ := fits_assemble (by have := length_call signs errand; grind [call])
  probe _ _ _ := fits_assemble (Nat.le_trans length_probe.2 (by decide))
  recognise _ := fits_assemble (by simp)
  jumpSteps _ _ := Nat.div_le_self ..
  callSteps errand _ := by have := length_call signs errand; simp [backend, call]; omega
  probeSteps size offset ticket := by
    have := @length_probe size offset ticket; simp [backend]; omega
  recogniseSteps _ := by simp [backend]
  secret := by simp [Fits, backend, unmask, loadHalves]
  loadMasked _ := by simp [backend, loadHalves]
  unmask _ := by simp [backend, unmask, loadHalves]

theorem computes_prologue (env : Jit.Env machine) (pc : UInt64) :
    Computes (prologue (Jit.frameSize env.world.cells)) (env.entry.at pc) fun final =>
      ∃ a x, Represents env { a, x } final := by
  have := env.frame_bounds
  have represents {final : State} (context : final.registers regContext = env.context)
      (sp : final.sp = env.frame) (link : final.registers lr = env.entry.registers lr)
      (calleeSaved : machine.calleeSaved final = machine.calleeSaved env.entry)
      (landed : final.expectsLandingPad = false) (memory : final.memory = env.entry.memory) :
      ∃ a x, Represents env { a, x } final :=
    ⟨_, _, { a := rfl, x := rfl, t := nofun, flags := nofun, context, link, sp, calleeSaved, landed
             memory := by simpa only [memory] using env.stores_entry }⟩
  refine .set (d := regContext) (value := env.context)
    (congrArg (fun value => some ((env.entry.at pc).set 5 value)) UInt64.zero_or) (by decide) ?_
  split
  next empty => exact represents rfl (by simp [Jit.Env.frame, empty, State.sp]) rfl rfl rfl rfl
  next =>
    exact .result rfl (by decide) (represents rfl rfl rfl rfl rfl rfl)
      (by simp only [Instruction.Encodable]; omega)

theorem prologue_correct (env : Jit.Env machine) (pad : Bool) (bytes)
    (is : bytes = (if pad then machine.landingPad else []) ++
      assemble (prologue (Jit.frameSize env.world.cells)))
    (padded : env.entry.expectsLandingPad → pad) (here : Next env.entry bytes) :
    Reaches machine bytes.length env.entry fun final =>
      (∃ a x, Represents env { a, x } final) ∧ final.pc = env.entry.pc + .ofNat bytes.length := by
  subst is
  cases pad
  · have start := State.at_self (s := env.entry) (by simpa using padded)
    exact (start ▸ computes_prologue env env.entry.pc).reaches (by simpa using padded) here
      fun _ ⟨a, x, rep⟩ => ⟨⟨a, x, rep.at _⟩, rfl⟩
  · rw [if_pos rfl, show machine.landingPad = Instruction.bti.bytes by decide] at here ⊢
    refine reaches_cons (i := .bti) here trivial (fun _ => rfl) rfl <|
      (computes_prologue env _).reaches rfl (next_rest (i := .bti) here (.refl _ 0))
        fun _ ⟨a, x, rep⟩ => ⟨⟨a, x, rep.at _⟩, ?_⟩
    simp [UInt64.add_assoc]

theorem computes_epilogue (rep : Represents env state s) :
    Computes (epilogue (Jit.frameSize env.world.cells)) s fun final => ∀ pc,
      machine.AboutToReturn env.entry (final.at pc) ∧ (final.registers 0).toUInt32 = state.a ∧
        env.Intact final.memory := by
  have := env.frame_bounds
  have sp : s.registers 31 + .ofNat (Jit.frameSize env.world.cells) = env.entry.sp :=
    (congrArg (· + _) rep.sp).trans (UInt64.sub_add_cancel ..)
  unfold epilogue
  split
  next empty =>
    exact fun _ => ⟨⟨congrArg some rep.link, by simpa [empty] using sp, rep.calleeSaved, rfl⟩,
      rep.a, rep.memory.intact⟩
  next =>
    exact .result rfl (by decide)
      (fun _ => ⟨⟨congrArg some rep.link, sp, rep.calleeSaved, rfl⟩, rep.a, rep.memory.intact⟩)
      (by simp only [Instruction.Encodable]; omega)

theorem computes_secret (masked key : UInt32) (rep : Represents env state s) :
    Computes (loadHalves regT masked ++ unmask key) s
      (Represents env (state.set (masked ^^^ key) .t)) := by
  refine .append <| computes_loadHalves (by decide) <| .append <| computes_loadHalves (by decide) <|
    .result rfl (by decide) (((rep.set .t masked).spare _).result .t ?_)
  simp [LogicOp.apply, Width.truncate, State.get, State.set32]

/-- Straight-line code performs what it computes. -/
theorem performsIn {code after steps} (computes : Represents env state s →
    Computes code s (Represents env after)) (few : code.length ≤ steps) :
    Jit.PerformsIn allocation env steps (assemble code) state after s := fun rep here =>
  ((computes rep).reachesIn rep.landed here fun _ rep => ⟨rep.at _, rfl⟩).mono few fun _ => id

theorem performs {code after} (computes : Represents env state s →
    Computes code s (Represents env after)) :
    Jit.Performs allocation env (assemble code) state after s :=
  performsIn computes (by rw [length_assemble]; omega)

/-- The back end keeps the contract. -/
public theorem contract (signs : Bool) : Jit.Contract machine (backend signs) allocation where
  sizes := sizes signs
  prologue := prologue_correct
  epilogue _ _ _ _ is rep here := by
    subst is
    exact (computes_epilogue rep).reaches rep.landed here fun _ done =>
      ⟨(done _).1, (done 0).2.1, (done 0).2.2, rfl⟩
  ret _ s _ landed here :=
    reaches_cons (i := .ret) (bound := 0) here trivial (by simp_all) rfl
      (.done ⟨⟨rfl, (UInt64.add_zero _).symm, rfl, rfl⟩, rfl, rfl⟩) (by simp [backend])
  link _ _ near landed here := by
    obtain ⟨offset, fits, rfl, bytes⟩ := loader_jump near
    exact reaches_b (more := []) (bytes ▸ here) fits landed
      ⟨⟨⟨rfl, rfl, rfl, rfl⟩, rfl, rfl, rfl⟩, rfl⟩
  op _ _ _ _ _ runs := performs (computes_operation · runs)
  secret _ masked key _ _ := by
    simpa only [backend, assemble_append] using performs (computes_secret masked key)
  jump _ _ _ _ _ _ _ is known short aligned rep here := by
    subst is
    simpa only [backend, length_assemble, Nat.mul_div_cancel_left _ (Nat.zero_lt_succ 3)]
      using jump_correct known short aligned rep rfl here
  call _ _ _ _ _ _ _ := call_correct
  probe _ _ _ ticket _ _ _ _ given has short :=
    ⟨ticket, Nat.mod_eq_of_lt short, performsIn (computes_probe · given has short) length_probe.2⟩
  recognise _ _ _ _ _ has short := performsIn (computes_recognise · has short) (Nat.le_refl _)

end Surety.Arm64
