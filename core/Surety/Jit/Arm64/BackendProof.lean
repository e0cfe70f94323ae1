module

public import Surety.Jit.Arm64.RepresentsProof
import Surety.Jit.Arm64.CallProof
import Surety.Jit.Arm64.JumpProof
import Surety.Jit.Arm64.OperationProof

/-! The arm64 back end keeps the contract, with and without signed return addresses. -/

namespace Surety.Arm64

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

theorem lengths (signs : Bool) : Jit.Fixed.Lengths (emitters signs) where
  frame _ := by grind [prologue, epilogue]
  barrier := by simp
  operation op := Nat.le_trans (length_operation op) (by have := @Jit.Op.limit_ge op; omega)
  call errand := by cases signs <;> cases errand <;> decide
  probe _ offset _ := by cases offset <;> simp [probe, checkBounds]
  secret := ⟨2, 3, by decide, fun _ => ⟨rfl, rfl⟩⟩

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

theorem computes_epilogue (rep : Represents env state s) :
    Computes (epilogue (Jit.frameSize env.world.cells)) s (Jit.Leaves env state.a) := by
  have := env.frame_bounds
  have sp : s.registers 31 + .ofNat (Jit.frameSize env.world.cells) = env.entry.sp :=
    (congrArg (· + _) rep.sp).trans (UInt64.sub_add_cancel ..)
  unfold epilogue
  split
  next empty =>
    exact ⟨⟨congrArg some rep.link, by simpa [empty] using sp, rep.calleeSaved, rep.landed⟩,
      rep.a, rep.memory.intact⟩
  next =>
    exact .result rfl (by decide)
      ⟨⟨congrArg some rep.link, sp, rep.calleeSaved, rep.landed⟩, rep.a, rep.memory.intact⟩
      (by simp only [Instruction.Encodable]; omega)

theorem computes_secret (masked key : UInt32) (rep : Represents env state s) :
    Computes (loadHalves regT masked ++ unmask key) s
      (Represents env (state.set (masked ^^^ key) .t)) := by
  refine .append <| computes_loadHalves (by decide) <| .append <| computes_loadHalves (by decide) <|
    Computes.result rfl (by decide) (((rep.set .t masked).spare _).result .t ?_)
  simp [LogicOp.apply, Width.truncate, State.get, State.set32]

/-- The back end keeps the contract. -/
public theorem contract (signs : Bool) : Jit.Contract machine (emitters signs).backend allocation :=
  Jit.Fixed.contract (link := (·.set lr)) rfl (lengths signs) (branches signs) {
    keeps := fun _ rep => Represents.at rep _
    prologue := computes_prologue
    epilogue := computes_epilogue
    operation := fun _ => computes_operation
    secret := computes_secret
    probe := computes_probe
    recognise := computes_recognise
    branchAndLink := fun s pc _ =>
      ⟨⟨rfl, .inl rfl⟩, congrArg some (State.pc_branch (s := s.set lr (pc + 4))), fun _ => rfl⟩
    call := computes_call }

end Surety.Arm64
