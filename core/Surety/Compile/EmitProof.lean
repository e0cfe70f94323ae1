module

public import Std.Data.HashMap.Lemmas
public import Surety.Compile.Emit
public import Surety.Compile.FragmentProof
public import Surety.Compile.GraphProof

/-! Whatever the schedule, emitted code follows the graph and passes Linux's checker. -/

public section

namespace Surety.Compile

open Bpf

variable {graph : Graph} {emitter : Emitter} {label : Label} {position : Nat}

/-- The jump's second operand is the test's, when X holds `x`. -/
private def Test.Operand (test : Test) (call : Call) (x : UInt32) : Prop :=
  State.operand { x } test.right.source = test.right.value call

/-- A and X hold what an entry of the test counts on. -/
private def Test.Ready (test : Test) (call : Call) (a x : UInt32) : Entry → Prop
  | .load => True
  | .mask => a = call.word test.left.index ∧ test.Operand call x
  | .compare => a = test.left.value call ∧ test.Operand call x

/-- The program does what the graph does from the label. -/
private def Implements (graph : Graph) (program : Program) (label : Label) : Prop :=
  ∀ view code a x, Reaches view code graph label.1 →
    (∀ test yes no, graph[label.1]? = some (.branch test yes no) →
      test.Ready view.call a x label.2) →
    Returns view code program a x

/-- The code from `position` implements the label. -/
private structure Emitter.Has (emitter : Emitter) (graph : Graph) (label : Label) (position : Nat) :
    Prop where
  positive : 0 < position
  written : position ≤ emitter.size
  implements : Implements graph (emitter.code.drop (emitter.size - position)) label

/-- What holds of the emitter throughout. -/
private structure Emitter.Sound (emitter : Emitter) (graph : Graph) : Prop where
  length : emitter.code.length = emitter.size
  acceptable : Acceptable emitter.code
  has : ∀ (label : Label) position,
    emitter.positions[label]? = some position → emitter.Has graph label position

/-- The emitter is sound, and its code starts with the label. -/
private abbrev Emitter.Opens (emitter : Emitter) (graph : Graph) (label : Label) : Prop :=
  emitter.Sound graph ∧ emitter.Has graph label emitter.size

private theorem Graph.entry_ready {held : Word} {id yes no : NodeId} {test : Test} (call : Call)
    (x : UInt32) (node : graph[id]? = some (.branch test yes no)) :
    test.Ready call (held.value call) x (graph.entry held id) := by
  obtain ⟨word, comparison, right | right⟩ := test <;> simp only [Graph.entry, node]
  · repeat' split
    all_goals simp [*, Test.Ready, Test.Operand, Half.source, State.operand, Half.value, Word.value]
  · trivial

private theorem Reaches.taken {view : View} {code : UInt32} {id yes no : NodeId} {test : Test}
    (h : Reaches view code graph id) (node : graph[id]? = some (.branch test yes no)) :
    view.allows test ∧ Reaches view code graph (if test.holds view.call then yes else no) := by
  cases h <;> simp_all

private theorem Returns.masking {view : View} {code a x : UInt32} {rest : Program} (word : Word)
    (h : Returns view code rest (a &&& word.mask) x) :
      Returns view code (word.masking ++ rest) a x := by
  unfold Word.masking
  split
  · simp_all
  · exact .and h

private theorem Acceptable.masking {rest : Program} (h : Acceptable rest) (nonempty : rest ≠ [])
    (word : Word) : Acceptable (word.masking ++ rest) := by
  unfold Word.masking
  split <;> simp [*, Acceptable, Instruction.violation?, AluOp.divides, AluOp.shifts]

private theorem Acceptable.tax {rest : Program} (h : Acceptable rest) (nonempty : rest ≠ []) :
    Acceptable (.tax :: rest) :=
  ⟨rfl, .inr nonempty, nofun, h⟩

private theorem Acceptable.load {rest : Program} (h : Acceptable rest) (nonempty : rest ≠ [])
    (word : Word) : Acceptable (word.load :: rest) := by
  refine ⟨?_, .inr nonempty, nofun, h⟩
  simp only [Word.load, Instruction.violation?, toNat_offset]
  simp
  omega

namespace Emitter

private theorem Has.prepend (h : emitter.Has graph label position) (instructions : Program)
    (new : Label) : (emitter.prepend instructions new).Has graph label position := by
  have := h.written
  refine ⟨h.positive, by simp only [Emitter.prepend]; omega, ?_⟩
  simp only [Emitter.prepend]
  rw [show emitter.size + instructions.length - position =
    instructions.length + (emitter.size - position) by omega, List.drop_length_add_append]
  exact h.implements

private theorem Sound.prepend (h : emitter.Sound graph) {instructions : Program}
    (nonempty : instructions ++ emitter.code ≠ [])
    (acceptable : Acceptable (instructions ++ emitter.code))
    (implements : Implements graph (instructions ++ emitter.code) label) :
    (emitter.prepend instructions label).Opens graph label := by
  have length : (instructions ++ emitter.code).length = emitter.size + instructions.length := by
    simp [h.length, Nat.add_comm]
  have has : (emitter.prepend instructions label).Has graph label
    (emitter.size + instructions.length) :=
    ⟨length ▸ List.length_pos_iff.2 nonempty, Nat.le_refl _, by simpa [Emitter.prepend]⟩
  refine ⟨⟨length, acceptable, fun other position found => ?_⟩, has⟩
  simp only [Emitter.prepend, Std.HashMap.getElem?_insert, beq_iff_eq] at found
  split at found
  next same => cases found; exact same ▸ has
  · exact (h.has other position found).prepend ..

private theorem Sound.ret (h : emitter.Sound graph) {code : UInt32}
    (node : graph[label.1]? = some (.ret code)) :
    (emitter.prepend [.ret code] label).Opens graph label := by
  refine h.prepend nofun ⟨rfl, .inl rfl, nofun, h.acceptable⟩ fun view reached a x reaches _ => ?_
  obtain rfl : reached = code := by cases reaches <;> simp_all
  exact .ret

/-- After `reach` the label is near, one instruction at most was added, and nothing has moved. -/
private theorem Sound.reach (h : emitter.Sound graph) (has : emitter.Has graph label position)
    (small : emitter.size < 2 ^ 32) (limit : Nat) {near : Nat} {after : Emitter}
    (result : emitter.reach graph label position limit = (near, after)) :
    after.Sound graph ∧ after.Has graph label near ∧ after.size - near ≤ limit ∧
      after.size ≤ emitter.size + 1 ∧
      ∀ other position, emitter.Has graph other position → after.Has graph other position := by
  simp only [Emitter.reach] at result
  split at result <;> cases result
  · exact ⟨h, has, ‹_›, by omega, fun _ _ => id⟩
  have distance : (emitter.size - position).toUInt32.toNat = emitter.size - position :=
    UInt32.toNat_ofNat_of_lt' (by simp only [UInt32.size]; omega)
  refine and_assoc.1 ⟨?_, by simp [Emitter.prepend], Nat.le_refl _, fun _ _ h => h.prepend ..⟩
  split
  next node => exact h.ret node
  have := has.positive
  have := has.written
  have := h.length
  refine h.prepend nofun ⟨?_, .inr (List.length_pos_iff.1 (by simp; omega)), nofun, h.acceptable⟩
    fun view code a x reaches ready =>
    .jump (distance.symm ▸ has.implements view code a x reaches ready)
  simp only [Instruction.violation?, require_eq_none, distance, decide_eq_true_eq, List.append_eq,
    List.nil_append]
  omega

private theorem Sound.jump (h : emitter.Sound graph) (small : emitter.size ≤ capacity)
    {id yes no : NodeId} {test : Test} (node : graph[id]? = some (.branch test yes no))
    {yesAt noAt : Nat} (hasYes : emitter.Has graph (yes, graph.entry test.left yes) yesAt)
    (hasNo : emitter.Has graph (no, graph.entry test.left no) noAt) :
    (emitter.jump graph id test (yes, graph.entry test.left yes) (no, graph.entry test.left no)
      yesAt noAt).Opens graph (id, .compare) := by
  simp only [capacity] at small
  simp only [Emitter.jump]
  generalize first : emitter.reach .. = result
  obtain ⟨yesAt, middle⟩ := result
  obtain ⟨h, hasYes, yesNear, grown, kept⟩ := h.reach hasYes (by omega) _ first
  generalize second : middle.reach .. = result
  obtain ⟨noAt, last⟩ := result
  obtain ⟨h, hasNo, noNear, _, kept⟩ := h.reach (kept _ _ hasNo) (by omega) _ second
  have hasYes := kept _ _ hasYes
  have yesSkip : (last.size - yesAt).toUInt8.toNat = last.size - yesAt :=
    UInt8.toNat_ofNat_of_lt' (by simp only [UInt8.size]; omega)
  have noSkip : (last.size - noAt).toUInt8.toNat = last.size - noAt :=
    UInt8.toNat_ofNat_of_lt' (by simp only [UInt8.size]; omega)
  refine h.prepend nofun ?_ fun view code a x reaches ready => ?_
  · have := hasYes.positive
    have := hasYes.written
    have := hasNo.positive
    have := h.length
    refine ⟨?_, .inr (List.length_pos_iff.1 (by simp; omega)), nofun, h.acceptable⟩
    simp only [Instruction.violation?, require_eq_none, yesSkip, noSkip]
    simp
    omega
  obtain ⟨allowed, reaches⟩ := reaches.taken node
  obtain ⟨rfl, operand⟩ := ready _ _ _ node
  refine .branch (by cases right : test.right <;> simp_all [Half.source, View.allows]) ?_
  rw [operand, ← Test.holds]
  cases outcome : test.holds view.call <;>
    simp only [outcome, yesSkip, noSkip, ↓reduceIte, Bool.false_eq_true] at reaches ⊢
  · exact hasNo.implements _ _ _ _ reaches fun _ _ _ => graph.entry_ready _ _
  · exact hasYes.implements _ _ _ _ reaches fun _ _ _ => graph.entry_ready _ _

private theorem Has.front (has : emitter.Has graph label emitter.size) (h : emitter.Sound graph) :
    emitter.code ≠ [] ∧ Implements graph emitter.code label :=
  ⟨List.length_pos_iff.1 (h.length ▸ has.positive), by simpa using has.implements⟩

private theorem Sound.operands (h : emitter.Sound graph) {id yes no : NodeId} {test : Test}
    (node : graph[id]? = some (.branch test yes no))
    (has : emitter.Has graph (id, .compare) emitter.size) (entry : Entry) :
    (emitter.operands id test entry).Sound graph := by
  obtain ⟨nonempty, compares⟩ := has.front h
  obtain ⟨masked, has⟩ := h.prepend (label := (id, .mask)) (by simp [nonempty])
    (h.acceptable.masking nonempty test.left) fun view code a x reaches ready => by
      obtain ⟨rfl, operand⟩ := ready _ _ _ node
      exact .masking _ (compares _ _ _ _ reaches fun _ _ _ same => by
        cases node ▸ same; exact ⟨rfl, operand⟩)
  cases entry
  case compare => exact h
  case mask => exact masked
  obtain ⟨nonempty, masks⟩ := has.front masked
  have loaded := masked.acceptable.load nonempty test.left
  refine (masked.prepend (by simp [nonempty]) ?_ fun view code a x reaches _ => ?_).1
  · unfold Test.loading
    split
    · exact loaded
    · simp only [List.cons_append, List.append_assoc, List.nil_append]
      exact ((loaded.tax nofun).masking nofun _).load (by simp) _
  have allowed := (reaches.taken node).1
  have rest x (operand : test.Operand view.call x) :=
    masks view code (view.call.word test.left.index) x reaches
    fun _ _ _ same => by cases node ▸ same; exact ⟨rfl, operand⟩
  cases right : test.right <;>
    simp only [Test.loading, Test.Operand, View.allows, right] at allowed rest ⊢
  · exact .load allowed (rest x rfl)
  · simp only [List.cons_append, List.append_assoc, List.nil_append]
    have shown word : view.shows word := by simp [View.shows, allowed]
    exact .load (shown _) <| .masking _ <| .tax (by simpa using allowed) <|
      .load (shown _) (rest _ rfl)

private theorem Sound.place (h : emitter.Sound graph) (label : Label) :
    (emitter.place graph label).Sound graph := by
  simp only [Emitter.place]
  split
  · exact h
  split
  · exact h
  next node =>
    exact (h.ret (label := (label.1, .load)) node).1
  next node =>
    split
    next foundYes foundNo =>
      obtain ⟨sound, has⟩ := h.jump (by omega) node (h.has _ _ foundYes) (h.has _ _ foundNo)
      exact sound.operands node has _
    · exact h

end Emitter

theorem emit_sound {root : NodeId} {schedule : List Label} {program : Program}
    (h : emit graph root schedule = some program) :
    program ≠ [] ∧ Acceptable program ∧
      ∀ view code, Reaches view code graph root → Returns view code program 0 0 := by
  have sound : (schedule.foldl (Emitter.place graph) {}).Sound graph :=
    List.foldlRecOn (motive := (Emitter.Sound · graph)) _ _ ⟨rfl, trivial, by simp⟩
      fun _ sound label _ => sound.place label
  simp only [emit, Option.ite_none_left_eq_some] at h
  generalize schedule.foldl _ _ = emitter at *
  obtain ⟨small, h⟩ := h
  rw [Emitter.capacity] at small
  obtain ⟨position, found, rfl⟩ := Option.map_eq_some_iff.1 h
  generalize result : emitter.reach .. = pair
  obtain ⟨position, last⟩ := pair
  obtain ⟨sound, has, near, -⟩ := sound.reach (sound.has _ _ found) (by omega) _ result
  obtain rfl : position = last.size := by have := has.written; omega
  obtain ⟨nonempty, implements⟩ := has.front sound
  exact ⟨nonempty, sound.acceptable, fun _ _ reaches => implements _ _ _ _ reaches fun _ _ _ _ =>
    trivial⟩

end Surety.Compile
