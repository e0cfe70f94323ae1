module

public import Surety.Spec.Checker

/-! A filter that Linux's checker accepts cannot fault. -/

public section

namespace Surety.Bpf

@[simp] theorem require_eq_none {holds : Bool} {violation : Violation} :
    require holds violation = none ↔ holds = true := by
  cases holds <;> simp [require]

/-- No instruction breaks a rule by itself, and the last one returns. -/
@[expose] def WellFormed (kind : Kind) : Program → Prop
  | [] => True
  | instruction :: rest =>
    instruction.violation? kind rest.length = none ∧ (instruction.returns ∨ rest ≠ []) ∧
      WellFormed kind rest

theorem WellFormed.drop {kind : Kind} {program : Program} (h : WellFormed kind program) (n : Nat) :
    WellFormed kind (program.drop n) := by
  induction program generalizing n with
  | nil => simpa using h
  | cons _ _ ih => cases n with
    | zero => exact h
    | succ n => exact ih h.2.2 n

theorem checkInstructions_ok_iff {kind : Kind} {length position : Nat} {program : Program}
    (h : position + program.length = length) :
    checkInstructions kind length position program = .ok () ↔ WellFormed kind program := by
  induction program generalizing position with
  | nil => simp [checkInstructions, WellFormed]
  | cons instruction rest ih =>
    have following : length - position - 1 = rest.length := by simp at h; omega
    rw [checkInstructions, WellFormed, following, ← ih (position := position + 1) (by grind)]
    cases instruction.violation? kind rest.length <;> cases instruction.returns <;> cases rest <;>
      simp [require]

theorem check_ok_iff {kind : Kind} {program : Program} :
    check kind program = .ok () ↔
      program ≠ [] ∧ program.length ≤ maxLength ∧ WellFormed kind program ∧
        checkScratch 0 0 (.replicate program.length .all) program = .ok () ∧
        (kind = .socket → checkTranslatedJumps program = .ok ()) := by
  rw [← checkInstructions_ok_iff (Nat.zero_add _), check]
  by_cases empty : program = []
  · simp [empty, bind, Except.bind, throw, throwThe, MonadExceptOf.throw]
  by_cases long : maxLength < program.length
  · simp [empty, long, bind, Except.bind, throw, throwThe, MonadExceptOf.throw, Nat.not_le.2 long]
  cases checkInstructions kind program.length 0 program <;>
    cases checkScratch 0 0 (.replicate program.length .all) program <;> cases kind <;>
    simp [empty, long, bind, Except.bind, pure, Except.pure, Nat.not_lt.1 long]

/-- The state has a value in each of the cells. -/
private def State.Holds (state : State) (cells : Cells) : Prop :=
  ∀ cell (h : cell < 16), cells.toBitVec[cell] → state.scratch[cell].isSome

private theorem State.Holds.and_left {state : State} {cells : Cells} (h : state.Holds cells)
    (other : Cells) : state.Holds (cells &&& other) :=
  fun cell bound bit => h cell bound (by simp_all)

private theorem State.Holds.and_right {state : State} {cells : Cells} (h : state.Holds cells)
    (other : Cells) : state.Holds (other &&& cells) :=
  UInt16.and_comm .. ▸ h.and_left other

private theorem Cells.getElem_single {cell : UInt32} (h : cell.toNat < 16) (i : Nat) (hi : i < 16) :
    (Cells.single cell).toBitVec[i] = decide (i = cell.toNat) := by
  have : ∀ c < 16, ∀ i < 16, (Cells.single (.ofNat c)).toBitVec.getLsbD i = decide (i = c) := by
    decide
  simpa [hi] using this cell.toNat h i hi

/-- The filter ends without a fault from every state that holds the cells. -/
private def Safe (input : Input) (program : Program) (cells : Cells) : Prop :=
  ∀ state : State, state.Holds cells → ∃ result, run input program state = .ok result

/-- Whether the instruction concerns the scan for unwritten cells. -/
private def Instruction.isScanned : Instruction → Bool
  | .store .. | .loadScratch .. | .jump _ | .branch .. => true
  | _ => false

/-- Any other valid instruction ends the filter, or goes on to the next with the cells unchanged. -/
private theorem step_unscanned {input : Input} {instruction : Instruction} {following : Nat}
    (state : State) (valid : instruction.violation? input.kind following = none)
    (unscanned : instruction.isScanned = false) :
    match step input state instruction with
    | .next after skip => skip = 0 ∧ after.scratch = state.scratch ∧ instruction.returns = false
    | .done _ => True
    | .fault _ => False := by
  cases instruction with
  | alu op source => cases source <;> simp_all [Instruction.violation?, step] <;>
      grind [Instruction.returns]
  | loadLength target | loadConstant target =>
    cases target <;> simp [step, State.set, Instruction.returns]
  | _ => cases input <;>
    simp_all [Instruction.isScanned, Instruction.violation?, Input.kind, step, loadAbsolute,
      Input.withBytes, Instruction.returns] <;> grind

/-- Recording a jump asks nothing more of the states that may reach any instruction, and admits at
its target every state that holds the cells written before it. -/
private theorem State.Holds.modify {state : State} {incoming : Array Cells} {cells : Cells}
    {target position : Nat} (bound : position < incoming.size)
    (h : state.Holds (incoming.getD position .all) ∨ target = position ∧ state.Holds cells) :
    state.Holds ((incoming.modify target (· &&& cells)).getD position .all) := by
  simp only [Array.getD_eq_getD_getElem?, Array.getElem?_modify, Array.getElem?_eq_getElem bound] at
    *
  rcases h with h | ⟨rfl, h⟩
  · split
    · exact h.and_left _
    · exact h
  · simpa using h.and_right _

/-- A successful scan means that falling into the program is safe with `written`, and that jumping
to any of its instructions is safe with that instruction's `incoming`. -/
private theorem safe_of_checkScratch {input : Input} {program : Program} {position : Nat}
    {written : Cells} {incoming : Array Cells} (wellFormed : WellFormed input.kind program)
    (size : position + program.length ≤ incoming.size)
    (scan : checkScratch position written incoming program = .ok ()) :
    (program ≠ [] → Safe input program written) ∧
      ∀ n < program.length, Safe input (program.drop n) (incoming.getD (position + n) .all) := by
  induction program generalizing position written incoming with
  | nil => simp
  | cons instruction rest ih =>
    obtain ⟨valid, continues, wellFormed⟩ := wellFormed
    rw [List.length_cons] at size
    generalize here : written &&& incoming.getD position .all = cells
    suffices Safe input (instruction :: rest) cells ∧
        ∀ n < rest.length, Safe input (rest.drop n) (incoming.getD (position + 1 + n) .all) by
      subst here
      refine ⟨fun _ state h => this.1 state (h.and_left _), fun n bound => ?_⟩
      cases n with
      | zero => exact fun state h => this.1 state (h.and_right _)
      | succ n => simpa [Nat.add_assoc, Nat.add_comm 1] using this.2 n (by simpa using bound)
    unfold checkScratch at scan
    simp only [here] at scan
    split at scan
    next source cell =>
      obtain ⟨next, later⟩ := ih wellFormed (by omega) scan
      have bound : cell.toNat < 16 := by simpa [Instruction.violation?] using valid
      refine ⟨fun state holds => ?_, later⟩
      simp only [run, step, bound, ↓reduceDIte, List.drop_zero]
      refine next (by simpa [Instruction.returns] using continues) _ fun i hi bit => ?_
      have := holds i hi
      simp only [UInt16.toBitVec_or, BitVec.getElem_or, Cells.getElem_single bound] at bit
      grind
    next target cell =>
      split at scan
      · contradiction
      next overlap =>
      obtain ⟨next, later⟩ := ih wellFormed (by omega) scan
      have bound : cell.toNat < 16 := by simpa [Instruction.violation?] using valid
      refine ⟨fun state holds => ?_, later⟩
      have bit : cells.toBitVec[cell.toNat] := Decidable.by_contra fun clear => overlap <| by
        rw [beq_iff_eq, ← UInt16.toBitVec_inj]
        ext i hi
        simp only [UInt16.toBitVec_and, BitVec.getElem_and, Cells.getElem_single bound]
        by_cases same : i = cell.toNat <;> simp [same, clear]
      obtain ⟨value, stored⟩ := Option.isSome_iff_exists.1 (holds _ bound bit)
      simp only [run, step, Vector.getElem?_eq_getElem bound, stored, List.drop_zero]
      exact next (by simpa [Instruction.returns] using continues) _
        (by cases target <;> exact holds)
    next skip =>
      have later := (ih wellFormed (by simp; omega) scan).2
      have bound : skip.toNat < rest.length := by simpa [Instruction.violation?] using valid
      refine ⟨fun state holds => ?_, fun n hn state holds => ?_⟩
      · simp only [run, step]
        exact later _ bound state (.modify (by omega) (.inr ⟨rfl, holds⟩))
      · exact later n hn state (.modify (by omega) (.inl holds))
    next comparison source ifTrue ifFalse =>
      have later := (ih wellFormed (by simp; omega) scan).2
      have bound : ifTrue.toNat < rest.length ∧ ifFalse.toNat < rest.length := by
        simpa [Instruction.violation?] using valid
      refine ⟨fun state holds => ?_, fun n hn state holds => ?_⟩
      · simp only [run, step]
        split
        · exact later _ bound.1 state <|
            .modify (by simp; omega) (.inl (.modify (by omega) (.inr ⟨rfl, holds⟩)))
        · exact later _ bound.2 state (.modify (by simp; omega) (.inr ⟨rfl, holds⟩))
      · exact later n hn state (.modify (by simp; omega) (.inl (.modify (by omega) (.inl holds))))
    next notStore notLoad notJump notBranch =>
      obtain ⟨next, later⟩ := ih wellFormed (by omega) scan
      refine ⟨fun state holds => ?_, later⟩
      have outcome := step_unscanned state valid <|
        Instruction.isScanned.eq_5 _ notStore notLoad notJump notBranch
      rw [run]
      generalize step input state instruction = result at outcome
      match result, outcome with
      | .done result, _ => exact ⟨result, rfl⟩
      | .next after _, ⟨rfl, same, goesOn⟩ =>
        exact next (by simpa [goesOn] using continues) _
          (by simpa only [State.Holds, same] using holds)

theorem run_ok_of_check {kind : Kind} {program : Program} {input : Input}
    (accepted : check kind program = .ok ()) (suits : input.kind = kind) :
    ∃ result, run input program = .ok result := by
  obtain ⟨nonempty, -, wellFormed, scan, -⟩ := check_ok_iff.1 accepted
  exact (safe_of_checkScratch (suits ▸ wellFormed) (by simp) scan).1 nonempty {}
    (by simp [State.Holds])

end Surety.Bpf
