module

public import Surety.Elaborate.ConditionsProof
public import Surety.Elaborate.Stack

/-! The merged table answers as Linux does under the stack. -/

public section

namespace Surety.Elaborate

variable {abi : Abi} {call : Call}

private def prevail (newer older : Action) : Action :=
  if rank older.code < rank newer.code then older else newer

private theorem action_prevailing (newer older : Answer) :
    (prevailing newer older).action = prevail newer.action older.action := by
  unfold prevailing prevail; split <;> rfl

private theorem firstOf_refinements (clause : Clause) (default later : Action) (older : List Clause)
    (usual : clause.matches abi call → later = prevail clause.answer.action default) :
    firstOf (·.matches abi call) later
        (refinements clause (prevail clause.answer.action default) older) =
      if clause.matches abi call then
        prevail clause.answer.action (firstOf (·.matches abi call) default older)
      else later := by
  induction older with
  | nil => grind [refinements, firstOf]
  | cons first rest ih =>
    have both := covers_meet (number := call.number) first.calls clause.calls
    simp only [refinements, action_prevailing, Bool.and_eq_true,
      List.isEmpty_iff, decide_eq_true_eq]
    split
    · grind [firstOf]
    · split
      · have : covers [] call.number = false := rfl
        grind [firstOf, Clause.matches]
      · simp only [firstOf, ih, action_prevailing]
        simp only [Clause.matches, both, Condition.holds_both]
        grind

private theorem verdict_over (newer older : Table) :
    (newer.over older).verdict abi call =
      prevail (newer.verdict abi call) (older.verdict abi call) := by
  obtain ⟨clauses, default⟩ := newer
  simp only [Table.over, Table.verdict, firstOf_append, action_prevailing]
  rw [firstOf_refinements ⟨everyCall, [], .always, default⟩ _ _ _ fun _ => rfl,
    if_pos (by simp [Clause.matches, Condition.holds])]
  induction clauses with
  | nil => rfl
  | cons clause rest ih =>
    have same (answer : Answer) :
      ({ clause with answer } : Clause).matches abi call = clause.matches abi call := rfl
    simp only [List.flatMap_cons, firstOf_append, ih, firstOf, same, action_prevailing]
    rw [firstOf_refinements _ _ _ _ (by grind)]
    grind

private theorem rank_lt_allow {code : UInt32} (below : code < 0x7fff0000) :
    rank code < rank Action.allow.code := by
  have masked : code &&& 0xffff0000 ≤ code := UInt32.and_le_left
  have allow : rank Action.allow.code = (0x7fff0000 : UInt32).toInt32 := by decide
  rw [allow, rank]
  generalize code &&& 0xffff0000 = upper at masked
  simp only [Int32.lt_iff_toBitVec_slt, UInt32.toBitVec_toInt32, BitVec.slt_iff_toInt_lt,
    BitVec.toInt_eq_toNat_cond, UInt32.toNat_toBitVec, UInt32.lt_iff_toNat_lt,
    UInt32.le_iff_toNat_le, UInt32.toNat_ofNat] at *
  omega

private theorem prevail_allow (action : Action) : prevail .allow action = action := by
  cases action with
  | trace data | errno data | trap data =>
    refine if_pos (rank_lt_allow ?_)
    have := data.toNat_lt
    simp only [Action.code, UInt32.lt_iff_toNat_lt, UInt32.toNat_add, UInt16.toNat_toUInt32,
      UInt32.toNat_ofNat]
    omega
  | _ => decide

/-- Filters that return the tables' verdicts, once stacked, return the merged table's. -/
theorem run_eq_merge {filter : Table → Bpf.Program} (newest : Table) (older : List Table)
    (returns : ∀ table ∈ newest :: older,
      Bpf.run (.call call) (filter table) = .ok (table.verdict abi call).code) :
    Stack.run ((newest :: older).map filter) call =
      .ok ((merge newest older).verdict abi call).code := by
  have step (newer older : Action) :
      (if rank older.code < rank newer.code then older.code else newer.code) =
        (prevail newer older).code := by unfold prevail; split <;> rfl
  have bind (code : UInt32) (next : UInt32 → Except Bpf.Fault UInt32) :
    Except.ok code >>= next = next code := rfl
  simp only [Stack.run, List.map_cons, List.foldlM_cons, returns newest (.head _), bind, pure_bind,
    step, prevail_allow]
  replace returns := fun table member => returns table (.tail _ member)
  induction older generalizing newest with
  | nil => rfl
  | cons table rest ih =>
    simp only [List.map_cons, List.foldlM_cons, returns table (.head _), bind, pure_bind, step,
      ← verdict_over]
    exact ih _ fun table member => returns table (.tail _ member)

end Surety.Elaborate
