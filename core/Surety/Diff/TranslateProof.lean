module

public import Surety.Compile.DiagramProof
public import Surety.Compile.LowerProof
public import Surety.Diff.Translate
public import Surety.Diff.WorkProof

/-! A side's diagram leads every call to the side's verdict. -/

public section

namespace Surety.Diff

open Compile

/-- The state that the symbols stand for. -/
@[expose] def Registers.value (call : Call) (registers : Registers) : Bpf.State :=
  ⟨registers.a.value call, registers.x.value call, registers.scratch.map (·.map (·.value call)), 0⟩

/-- What Linux does once the rest of the stack has run. -/
@[expose] def Progress.verdict (call : Call) (progress : Progress) : Except Bpf.Fault Action :=
  let prevail (winner result : UInt32) := if rank result < rank winner then result else winner
  Except.map .ofResult do
    let result ← Bpf.run (.call call) progress.program (progress.registers.value call)
    progress.later.foldlM (init := prevail progress.winner result) fun winner program => do
      return prevail winner (← Bpf.run (.call call) program)

/-- The verdict that a leaf stands for. A test's outcome stands for none. -/
@[expose] def Leaf.verdict (call : Call) : Leaf → Option (Except Bpf.Fault Action)
  | .action verdict => some (.ok verdict)
  | .stuck progress => some (progress.verdict call)
  | .truth _ => none

variable {call : Call} {registers : Registers}

/-- The move is the step that the specification takes. -/
private def Move.Is (call : Call) (before : Registers) (step : Bpf.Step) : Move → Prop
  | .next registers skip => step = .next (registers.value call) skip
  | .branch test ifTrue ifFalse =>
    step = .next (before.value call) (if test.holds call then ifTrue else ifFalse)
  | .done result => step = .done result
  | .stuck => True

private theorem value_start : Registers.value call {} = {} := by
  simp [Registers.value, Half.value]

private theorem value_set (value : Half) (target : Bpf.Register) :
    (registers.set value target).value call =
      (registers.value call).set (value.value call) target := by
  cases target <;> rfl

private theorem value_operand (source : Bpf.Source) :
    (registers.operand source).value call = (registers.value call).operand source := by
  cases source <;> rfl

private theorem mask_is (left right : Half) :
    (registers.mask left right).Is call registers
      (.next { registers.value call with a := left.value call &&& right.value call }) := by
  cases left <;> cases right <;>
    simp [Registers.mask, Move.Is, Registers.value, Half.value, Word.value] <;> ac_rfl

private theorem compute_is (op : Bpf.AluOp) (source : Bpf.Source) :
    (registers.compute op source).Is call registers
      (Bpf.step (.call call) (registers.value call) (.alu op source)) := by
  unfold Registers.compute
  split
  next isLeft isRight =>
    cases source <;> simp only [Registers.operand, Half.constant.injEq] at isRight <;>
      repeat' split
    all_goals simp_all [Move.Is, Bpf.step, Registers.value, Half.value]
    all_goals grind
  next => trivial

private theorem jump_is (comparison : Bpf.Comparison) (ifTrue ifFalse : Nat) (left right : Half) :
    (registers.jump comparison ifTrue ifFalse left right).Is call registers
      (.next (registers.value call)
        (if comparison.holds (left.value call) (right.value call) then ifTrue else ifFalse)) := by
  rcases left with left | left
  · rcases right with right | right
    · rfl
    · have := UInt32.and_comm left (right.value call)
      cases comparison <;>
        simp [Registers.jump, Move.Is, Test.holds, Half.value, Bpf.Comparison.holds] <;> grind
  · rfl

private theorem step_is (instruction : Bpf.Instruction) :
    (registers.step instruction).Is call registers
      (Bpf.step (.call call) (registers.value call) instruction) := by
  cases instruction with
  | loadAbsolute size offset =>
    simp only [Registers.step, Bpf.step, Bpf.loadAbsolute]
    split <;> simp [Move.Is, Registers.value, Half.value, Word.value]
  | loadLength | loadConstant => exact congrArg (Bpf.Step.next ·) (value_set (.constant _) _).symm
  | loadScratch target cell =>
    simp only [Registers.step]
    split
    next found => simp only [Move.Is, value_set]; simp [Bpf.step, Registers.value, found]
    next => trivial
  | store source cell =>
    simp only [Registers.step, Bpf.step]
    split
    · cases source <;> simp [Move.Is, Registers.value, Registers.get, Bpf.State.get]
    · trivial
  | alu op source =>
    cases op
    case and => cases source <;> exact mask_is ..
    all_goals exact compute_is ..
  | branch comparison source ifTrue ifFalse =>
    simp only [Bpf.step, apply_ite UInt8.toNat, ← value_operand]
    exact jump_is ..
  | neg | retA =>
    simp only [Registers.step]
    split
    next known => simp [Move.Is, Bpf.step, Registers.value, known, Half.value]
    next => trivial
  | _ => trivial

private def Follows (call : Call) (progress : Progress) (dag : Dag) : Prop :=
  (dag.eval call).verdict call = some (progress.verdict call)

private theorem ofProgress_follows (depth : Nat) (progress : Progress) :
    Ensures (Follows call) (ofProgress depth progress) (Follows call progress) := by
  induction depth generalizing progress with
  | zero => exact .giveUp
  | succ depth ih =>
    have stuck : Ensures (Follows call) (Work.leaf (.stuck progress)) (Follows call progress) :=
      (Ensures.leaf call).weaken fun _ ends => by simp [Follows, ends, Leaf.verdict]
    refine .remember (Ensures.spend.bind fun _ _ => ?_)
    obtain ⟨position, registers, winner, _ | ⟨instruction, rest⟩, later⟩ := progress
    · exact stuck
    have stepped := step_is (call := call) (registers := registers) instruction
    dsimp only
    split <;> rename_i moved <;> simp only [moved, Move.Is] at stepped
    · exact (ih _).weaken fun _ h => by simpa [Follows, Progress.verdict, Bpf.run, stepped] using h
    · refine (ih _).bind fun yes ifTrue => (ih _).bind fun no ifFalse =>
        (Ensures.fork call).weaken fun dag ends => ?_
      simp only [Follows, Progress.verdict, Bpf.run, stepped, ends]
      split <;> rename_i tested <;> simp only [Probe.holds] at tested <;> simp only [tested]
      · exact ifTrue
      · exact ifFalse
    · rcases later with _ | ⟨program, later⟩
      · refine (Ensures.leaf call).weaken fun _ ends => ?_
        simp only [Follows, Progress.verdict, Bpf.run, stepped, ends]
        rfl
      · refine (ih _).weaken fun _ h => h.trans ?_
        simp only [Progress.verdict, Bpf.run, stepped, value_start, List.foldlM_cons, bind_assoc,
          pure_bind]
        rfl
    · exact stuck

private def Mirrors (call : Call) (graph : Graph) (id : NodeId) (dag : Dag) : Prop :=
  ∀ code, Reaches ⟨call, false⟩ code graph id → dag.eval call = .action (.ofResult code)

private theorem ofGraph_mirrors (graph : Graph) (depth : Nat) (id : NodeId) :
    Ensures (Mirrors call graph) (ofGraph graph depth id) (Mirrors call graph id) := by
  induction depth generalizing id with
  | zero => exact .giveUp
  | succ depth ih =>
    refine .remember ?_
    split
    · exact .giveUp
    · exact (Ensures.leaf call).weaken fun _ _ _ reaches => by cases reaches <;> simp_all
    next found =>
      refine (ih _).bind fun yes ifTrue => (ih _).bind fun no ifFalse =>
        (Ensures.fork call).weaken fun dag ends code reaches => ?_
      cases reaches with
      | ret => simp_all
      | branch node _ onward =>
        cases found.symm.trans node
        have := ifTrue code
        have := ifFalse code
        simp only [Probe.holds] at ends
        grind

theorem ofSide_verdict {κ β : Type} [BEq κ] [Hashable κ] {right : κ → β → Prop} (call : Call)
    (side : Side) :
    Ensures right (ofSide side) fun dag =>
      (dag.eval call).verdict call = some (side.verdict call) := by
  unfold ofSide
  split
  next policy =>
    refine (ofGraph_mirrors (call := call) ..).afresh.weaken fun _ mirrors => ?_
    rw [mirrors _ (diagram_reaches (lower_verdict policy call))]
    rfl
  · exact (Ensures.leaf call).weaken fun _ ends => ends ▸ rfl
  · refine (ofProgress_follows (call := call) ..).afresh.weaken fun _ h => h.trans ?_
    simp only [Progress.verdict, Side.verdict, Stack.verdict, Stack.run, value_start,
      List.foldlM_cons, bind_assoc, pure_bind]

end Surety.Diff
