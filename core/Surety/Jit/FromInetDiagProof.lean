module

public import Surety.Jit.AuditProof
public import Surety.Jit.FromInetDiag
public import Surety.Jit.GrowthProof

/-! Audited INET_DIAG bytecode runs without a fault, and its blocks give the same verdict. -/

@[expose] public section

namespace Surety.Jit.FromInetDiag

open InetDiag

/-- The world of a socket. -/
def world (order : ByteOrder) (socket : Socket) : World where
  cells := 0
  field offset := if offset.toNat % 4 = 0 then (socket.words order)[offset.toNat / 4]? else none
  packet := none
  linear := 0

variable {order : ByteOrder}

section

variable {socket : Socket} {secrets : Nat → UInt32} {later : Nat → State → Option UInt32}
  {constant : Nat → (Operand → Block) → Block} {values : Nat → UInt32} {yes no : Nat}
  {value field word : UInt32} {rest : Block} {state : State}

/-- From any state, the block returns `value`. -/
def Gives (order : ByteOrder) (socket : Socket) (secrets : Nat → UInt32)
    (later : Nat → State → Option UInt32) (value : UInt32) (block : Block) : Prop :=
  ∀ state, block.run (world order socket) secrets later state = some value

/-- `constant` supplies `values`, directly or in T. -/
def Supplied (secrets : Nat → UInt32) (constant : Nat → (Operand → Block) → Block)
    (values : Nat → UInt32) : Prop :=
  ∀ n < 8, ∃ blind index, constant n = withConstant blind index (values n) ∧
    secrets index = values n

/-- The field is a word of the context, and holds `word`. -/
def Field (order : ByteOrder) (socket : Socket) (field word : UInt32) : Prop :=
  (field < 0x800 ∧ field % 4 = 0) ∧ (world order socket).field field = some word

attribute [local simp] Block.run Op.run State.operand State.get State.set State.clobber State.decide
  State.offset Label.run withConstant compared Bpf.AluOp.divides Bpf.AluOp.shifts Bpf.AluOp.apply

theorem field_address (side n) :
    Field order socket (addressField side n) (socket.address side n) := by
  match side, n with
  | .source, 0 | .source, 1 | .source, 2 | .source, 3
  | .destination, 0 | .destination, 1 | .destination, 2 | .destination, 3 => exact ⟨by decide, rfl⟩

theorem field_port (side) : Field order socket (portField side) (socket.port side).toUInt32 := by
  cases side <;> exact ⟨by decide, rfl⟩

theorem field_family : Field order socket familyField socket.family.toUInt32 := ⟨by decide, rfl⟩

theorem Field.run (has : Field order socket field word) :
    (load field rest).run (world order socket) secrets later state =
      rest.run (world order socket) secrets later (state.clobber.set word .a) := by
  simp [load, has.1, has.2]

local notation "Gives'" => Gives order socket secrets later value

theorem run_require {condition outcome n actual} (supplied : Supplied secrets constant values)
    (small : n < 8) (decides : compared state.a (values n) condition = some actual)
    (continues : if actual = outcome then Gives' rest else Gives' (.goto (.skip no))) :
    (require constant (.skip no) condition outcome n rest).run
    (world order socket) secrets later state =
      some value := by
  obtain ⟨blind, index, supplies, secret⟩ := supplied n small
  cases blind <;> simp [-compared, require, supplies, secret, decides] <;>
    cases actual <;> cases outcome <;> exact continues _

theorem gives_equal {n} (supplied : Supplied secrets constant values)
    (has : Field order socket field word)
    (continues : if word = values n then Gives' rest else Gives' (.goto (.skip no)))
    (small : n < 8 := by omega) :
    Gives' (load field (require constant (.skip no) .eq true n rest)) :=
  fun _ => has.run ▸ run_require supplied small rfl (by simpa using continues)

theorem gives_fixed {wanted} (has : Field order socket field word)
    (continues : if word = wanted then Gives' rest else Gives' (.goto (.skip no))) :
    Gives' (requireFixed (.skip no) field wanted rest) := by
  intro state
  split at continues <;> simpa [requireFixed, has.run, *] using continues _

theorem gives_prefix {n bits} (supplied : Supplied secrets constant values)
    (has : Field order socket field word)
    (continues :
      if sharePrefix order word (values n) bits then Gives' rest else Gives' (.goto (.skip no)))
    (small : n < 8 := by omega) : Gives'
    (requirePrefix order constant (.skip no) field n bits rest) := by
  unfold requirePrefix
  split
  next zero => simpa [zero, sharePrefix,
    show prefixMask order 0 = 0 by cases order <;> decide] using continues
  split
  next whole =>
    have : prefixMask order bits = -1 := by
      simp only [prefixMask, if_pos whole]; cases order <;> decide
    exact gives_equal supplied has (by simpa [sharePrefix, this] using continues)
  next =>
    intro state
    obtain ⟨blind, index, supplies, secret⟩ := supplied n small
    simp only [sharePrefix, beq_iff_eq] at continues
    cases blind <;> split at continues <;> rename_i shares <;>
      simpa [has.run, supplies, secret, shares] using continues _

theorem family_eq (family wanted : UInt16) : family.toUInt32 = wanted.toUInt32 ↔ family = wanted :=
  UInt16.toUInt32_inj

theorem gives_network {side port addresses}
    (supplied : Supplied secrets constant (constantOf (.host side port addresses)))
    (continues : Gives' (.goto (.skip
      (if addresses.contains order socket.family (socket.address side) then yes else no)))) :
    Gives' (network order constant (.skip yes) (.skip no) side addresses) := by
  have inet : socket.family.toUInt32 = 2 ↔ _ := family_eq _ 2
  have inet6 : socket.family.toUInt32 = 10 ↔ _ := family_eq _ 10
  cases addresses with
  | any => exact continues
  | inet6 address bits =>
    simp only [network]
    refine gives_fixed field_family ?_
    split
    iterate 4
      refine gives_prefix supplied (field_address ..) ?_
      split
    all_goals simp_all [Network.contains, constantOf]
  | inet address bits =>
    intro state
    obtain ⟨blind, index, supplies, secret⟩ := supplied 0 (by omega)
    simp only [network]
    generalize eq : requireFixed _ familyField .. = mapped
    by_cases direct : (socket.family == 2 && sharePrefix order (socket.address side 0) address bits)
    · simp only [Network.contains, direct, Bool.true_or, if_true] at continues
      simp only [sharePrefix, Bool.and_eq_true, beq_iff_eq] at direct
      cases blind <;>
        simpa [(field_address ..).run, field_family.run, supplies, secret, constantOf, direct] using
          continues _
    simp only [Network.contains, direct, Bool.false_or] at continues
    have gives : Gives' mapped := by
      subst eq
      refine gives_fixed field_family ?_
      split
      iterate 3
        refine gives_fixed (field_address ..) ?_
        split
      refine gives_prefix supplied (field_address ..) ?_
      split
      all_goals simp_all [constantOf]
    simp only [sharePrefix, Bool.and_eq_true, beq_iff_eq] at direct
    cases blind <;>
      simpa [(field_address ..).run, field_family.run, supplies, secret, constantOf, inet, direct]
        using gives _

theorem gives_block {test} (supplied : Supplied secrets constant (constantOf test))
    (continues : Gives' (.goto (.skip (if test.holds order socket then yes else no)))) :
    Gives' (block order constant (.skip yes) (.skip no) test) := by
  cases test with
  | nop | jump => exact continues
  | port side relation bound =>
    cases relation <;>
      refine fun _ => (field_port side).run ▸ run_require supplied (by omega) rfl ?_ <;>
      simp [Test.holds, constantOf, UInt16.toUInt32_inj] at continues ⊢ <;> split <;>
      simp_all [← UInt16.not_lt]
  | auto =>
    have has : Field order socket 44 socket.userLocks.toUInt32 := ⟨by decide, rfl⟩
    have same : socket.userLocks.toUInt32 &&& 8 = 0 ↔ socket.userLocks &&& 8 = 0 := by
      rw [← family_eq, UInt16.toUInt32_and]; rfl
    intro state
    by_cases clear : socket.userLocks &&& 8 = 0 <;>
      simpa [block, has.run, same, clear, Test.holds] using continues _
  | host side port addresses =>
    simp only [block]
    split
    · exact gives_network supplied (by simp_all [Test.holds])
    refine gives_equal supplied (field_port _) ?_
    split
    · exact gives_network supplied (by simp_all [Test.holds, constantOf])
    · simp_all [Test.holds, constantOf]
  | device =>
    refine gives_equal (word := socket.ifindex) supplied ⟨by decide, rfl⟩ ?_
    split <;> simp_all [Test.holds, constantOf]
  | mark wanted mask =>
    have has : Field order socket 52 socket.mark := ⟨by decide, rfl⟩
    obtain ⟨blind, index, supplies, secret⟩ := supplied 1 (by omega)
    intro state
    cases blind <;> simp [block, has.run, supplies, secret] <;>
      refine run_require supplied (by omega) rfl ?_ <;> split <;> simp_all [Test.holds, constantOf]
  | cgroup =>
    refine gives_equal (word := socket.cgroup.toUInt32) supplied
      (by cases order <;> exact ⟨by decide, rfl⟩) ?_
    split
    refine gives_equal (word := (socket.cgroup >>> 32).toUInt32) supplied
      (by cases order <;> exact ⟨by decide, rfl⟩) ?_
    split
    all_goals simp_all [Test.holds, constantOf]

end

theorem runBlocks_getElem? {world secrets state block} {blocks : List Block} {index : Nat}
    (found : blocks[index]? = some block) : runBlocks world secrets blocks index state =
      block.run world secrets (fun skip => runBlocks world secrets blocks (index + 1 + skip))
        state := by
  induction blocks generalizing index with
  | nil => cases found
  | cons first rest ih =>
    cases index with
    | zero => cases found; simp only [Nat.add_comm _ (_ : Nat), runBlocks]
    | succ index =>
      simp only [Nat.add_right_comm (index + 1) 1, runBlocks]
      exact ih found

theorem length_operations (order bytes) : (operations order bytes).length = bytes.size / 4 := by
  simp [operations]

/-- From any offset that can be reached, the bytecode gives a verdict, and so do the blocks. -/
theorem run_reachable {netAdmin bytes offset} (blind : Bool) (socket : Socket)
    (audited : audit order netAdmin bytes = .ok ()) (reachable : Reachable bytes offset) :
    ∃ verdict, run order bytes socket offset = some verdict ∧ ∀ state,
      runBlocks (world order socket) (lower order blind bytes).secret
        (lower order blind bytes).blocks (offset / 4)
        state = some verdict.toUInt32 := by
  have := audit_aligned audited
  have length := length_operations order bytes
  have ⟨_, _, onChain⟩ := reachable
  rw [run]
  split
  next =>
    refine ⟨_, rfl, fun state => runBlocks_getElem? (block := .ret _) ?_⟩
    rw [lower, List.getElem?_append_right (by simp; omega), List.length_mapIdx]
    by_cases exact : offset = bytes.size
    · simp [exact, length]; rfl
    · simp [show offset / 4 - (operations order bytes).length = 1 by omega,
        beq_false_of_ne exact]; rfl
  next =>
    have member := onChain (by omega)
    obtain ⟨⟨test, _, yes, no⟩, decodes, -, ifTrue, ifFalse⟩ := audit_step audited member
    generalize skips : (if test.holds order socket then yes else no) = skip
    have ⟨_, next⟩ : 4 ≤ skip ∧ Reachable bytes (offset + skip) := by
      split at skips <;> subst skips
      · exact ifTrue
      · exact ifFalse (by cases test <;> first | rfl | contradiction)
    obtain ⟨verdict, runs, gives⟩ := run_reachable blind socket audited next
    refine ⟨verdict, by simp [decodes, skips, runs]; omega, fun state => ?_⟩
    have slot : 4 * (offset / 4) = offset := by omega
    rw [runBlocks_getElem?
      (block := slotBlock order blind (offset / 4) (some ⟨test, ‹_›, yes, no⟩))]
    · refine gives_block (fun n _ => ⟨_, _, rfl, ?_⟩) (fun state => ?_) state
      · simp only [lower]
        rw [show (8 * (offset / 4) + n) / 8 = offset / 4 by omega, slot, decodes,
          show (8 * (offset / 4) + n) % 8 = n by omega]
      · rw [← gives state, ← apply_ite (· / 4 - 1), skips]
        show runBlocks _ _ _ _ _ = _
        congr 1
        omega
    · rw [lower, List.getElem?_append_left (by simp; omega), List.getElem?_mapIdx, operations,
        List.getElem?_map, List.getElem?_range (by omega)]
      simp only [Option.map_some, slot, getElem?_onChain (Nat.lt_of_not_le ‹_›), member, decodes]
      rfl
termination_by bytes.size - offset

theorem weight_requirePrefix (blind : Bool) (index : Nat → Nat) (values : Nat → UInt32)
    (no field n bits rest) :
    (requirePrefix order
      (fun n => withConstant blind (index n) (values n)) no field n bits rest).weight ≤
      rest.weight + 5 := by
  cases blind <;> unfold requirePrefix <;> (repeat' split) <;>
    simp [load, require, withConstant, Block.weight, Op.weight]

theorem weight_slotBlock (blind slot operation) :
    (slotBlock order blind slot operation).weight ≤ 31 := by
  obtain _ | ⟨test, _, yes, no⟩ := operation
  · exact Nat.zero_le _
  have prefixes := weight_requirePrefix (order := order) blind (8 * slot + ·) (constantOf test)
    (.skip (no / 4 - 1))
  have networks (side addresses) : (network order (fun n => withConstant blind (8 * slot + n)
      (constantOf test n)) (.skip (yes / 4 - 1)) (.skip (no / 4 - 1)) side addresses).weight ≤
        27 := by
    generalize eq : (fun n => withConstant blind (8 * slot + n) (constantOf test n)) = constant at *
    have constants (n use) : (constant n use).weight ≤ max (use (.register .t)).weight
        (use (.constant (constantOf test n))).weight + 1 := by
      subst eq; cases blind <;> simp only [withConstant] <;> simp [Block.weight] <;> omega
    cases addresses <;> simp only [network, load, requireFixed, Block.weight, Op.weight]
    · omega
    · refine Nat.succ_le_succ (Nat.le_trans (constants ..) ?_)
      simp only [Block.weight, Op.weight]
      grind [Block.weight, Op.weight]
    · grind (gen := 20) (ematch := 20) [Block.weight, Op.weight]
  simp only [slotBlock, block]
  split
  case h_7 =>
    have := networks ‹_› ‹_›
    split
    · omega
    · generalize network .. = rest at this
      cases blind <;> simp [load, require, withConstant, Block.weight, Op.weight] <;> omega
  all_goals cases blind <;> simp [load, require, withConstant, Block.weight, Op.weight]

theorem weight_lower (order blind bytes) :
    ∀ block ∈ (lower order blind bytes).blocks, block.weight ≤ 31 := by
  simp only [lower, List.mem_append, List.mem_mapIdx]
  rintro _ (⟨_, _, rfl⟩ | _ | ⟨_, _ | ⟨_, ⟨⟩⟩⟩)
  · exact weight_slotBlock ..
  all_goals decide

end Surety.Jit.FromInetDiag
