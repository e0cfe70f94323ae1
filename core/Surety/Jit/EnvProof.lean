module

public import Surety.Jit.Contract
public import Surety.Jit.WordProof

/-! What every back end needs: chaining runs, and what the stack, context and packet hold. -/

@[expose] public section

namespace Surety.Jit

open Native Memory

variable {machine : Machine}

namespace Reaches

variable {bound rest : Nat} {state next : machine.State} {goal middle : machine.State → Prop}

theorem done (reached : goal state) : Reaches machine bound state goal :=
  ⟨0, state, Nat.zero_le _, .done state, reached⟩

theorem step (steps : machine.step state = some next) (orderly : machine.Orderly state next)
    (after : Reaches machine rest next goal) (le : rest < bound) :
    Reaches machine bound state goal :=
  let ⟨count, final, _, runs, reached⟩ := after
  ⟨count + 1, final, by omega, .instruction steps orderly runs, reached⟩

theorem mono (reaches : Reaches machine rest state middle) (le : rest ≤ bound)
    (implies : ∀ final, middle final → goal final) : Reaches machine bound state goal :=
  let ⟨count, final, _, runs, reached⟩ := reaches
  ⟨count, final, by omega, runs, implies final reached⟩

theorem trans {first : Nat} (reaches : Reaches machine first state middle)
    (after : ∀ next, middle next → Reaches machine rest next goal) (le : first + rest ≤ bound) :
    Reaches machine bound state goal := by
  obtain ⟨count, next, short, runs, reached⟩ := reaches
  obtain ⟨more, final, _, continues, ends⟩ := after next reached
  refine ⟨more + count, final, by omega, ?_, ends⟩
  clear short reached
  induction runs with
  | done => exact continues
  | instruction steps orderly _ ih => exact .instruction steps orderly (ih continues)

end Reaches

/-- `raw`, loaded little-endian, is `value` read big-endian. -/
def Swapped (raw : UInt64) (value : UInt32) : Bpf.Size → Prop
  | .byte => ∃ b₀ : UInt8, raw = b₀.toUInt64 ∧ value = b₀.toUInt32
  | .half => ∃ b₀ b₁, raw = (littleEndian b₀ b₁ 0 0).toUInt64 ∧ value = littleEndian b₁ b₀ 0 0
  | .word => ∃ b₀ b₁ b₂ b₃,
    raw = (littleEndian b₀ b₁ b₂ b₃).toUInt64 ∧ value = littleEndian b₃ b₂ b₁ b₀

theorem toNat_littleEndian (b₀ b₁ b₂ b₃ : UInt8) : (littleEndian b₀ b₁ b₂ b₃).toNat =
    b₀.toNat + 0x100 * b₁.toNat + 0x10000 * b₂.toNat + 0x1000000 * b₃.toNat := by
  have := b₀.toNat_lt; have := b₁.toNat_lt; have := b₂.toNat_lt; have := b₃.toNat_lt
  simp [littleEndian]
  omega

theorem valueOf_word (b₀ b₁ b₂ b₃ : UInt8) :
    valueOf [b₀, b₁, b₂, b₃] = (littleEndian b₀ b₁ b₂ b₃).toUInt64 := by
  have := b₀.toNat_lt; have := b₁.toNat_lt; have := b₂.toNat_lt; have := b₃.toNat_lt
  apply UInt64.toNat_inj.mp
  simp [valueOf, toNat_littleEndian]
  omega

theorem swapped_of_read {bytes : ByteArray} {size offset value}
    (reads : Bpf.readBigEndian bytes size offset = some value) :
    Swapped (valueOf ((bytes.data.toList.drop offset).take size.bytes)) value size := by
  simp only [Bpf.readBigEndian, Option.ite_none_right_eq_some, Option.some.injEq] at reads
  obtain ⟨inside, rfl⟩ := reads
  have slice : (bytes.data.toList.drop offset).take size.bytes =
      (List.range size.bytes).map fun n => bytes[offset + n]! := by
    refine List.ext_getElem (by simp; omega) fun n _ h => ?_
    have : offset + n < bytes.size := by simp at h; omega
    simp [this, ByteArray.getElem_eq_getElem_data]
  rw [slice]
  cases size
  · exact ⟨_, _, _, _, valueOf_word .., by simp only [littleEndian]; ac_rfl⟩
  · refine ⟨bytes[offset + 0]!, bytes[offset + 1]!, ?_, by simp [littleEndian, UInt32.add_comm]⟩
    rw [← valueOf_word]
    simp [valueOf, Bpf.Size.bytes, List.range_succ]
  · exact ⟨bytes[offset + 0]!, by simp [valueOf, Bpf.Size.bytes], rfl⟩

/-- A big-endian machine loads it as it is. -/
theorem Swapped.reverse {raw value size} (swapped : Swapped raw value size) :
    reverseBytes raw size.bytes = value.toUInt64 := by
  have half (b₀ b₁) : (littleEndian b₀ b₁ 0 0).toUInt64 = valueOf [b₀, b₁] := by
    rw [← valueOf_word]; simp [valueOf]
  cases size
  · obtain ⟨_, _, _, _, rfl, rfl⟩ := swapped
    rw [← valueOf_word, ← valueOf_word]; exact reverseBytes_valueOf rfl (by decide)
  · obtain ⟨_, _, rfl, rfl⟩ := swapped
    rw [half, half]; exact reverseBytes_valueOf rfl (by decide)
  · obtain ⟨_, rfl, rfl⟩ := swapped
    simp [reverseBytes, bytesOf, valueOf, Bpf.Size.bytes]

theorem byteOf_littleEndian (b₀ b₁ b₂ b₃ : UInt8) : let byte := byteOf (littleEndian b₀ b₁ b₂ b₃)
    byte 0 = b₀ ∧ byte 1 = b₁ ∧ byte 2 = b₂ ∧ byte 3 = b₃ := by
  have := b₀.toNat_lt; have := b₁.toNat_lt; have := b₂.toNat_lt; have := b₃.toNat_lt
  simp only [byteOf, ← UInt8.toNat_inj, UInt8.toNat_ofNat', toNat_littleEndian]
  omega

theorem _root_.Surety.Bpf.Size.bytes_bounds (size : Bpf.Size) :
    0 < size.bytes ∧ size.bytes ≤ 4 := by
  cases size <;> decide

theorem State.offset_eq {state : State} {value position : UInt32}
    (has : state.offset (some value) = some position) : value = position ∧ value.toNat < 0x800 := by
  simp only [State.offset, Option.ite_none_right_eq_some, Option.some.injEq] at has
  exact ⟨has.2, has.1⟩

/-- The remainder, for a processor that gives only the quotient. -/
theorem sub_div_mul (a b : UInt32) : a - a / b * b = a % b := by
  suffices a % b + a / b * b = a by grind
  rw [← UInt32.toNat_inj, UInt32.toNat_add, UInt32.toNat_mul, Nat.add_mod_mod, UInt32.toNat_mod,
    UInt32.toNat_div, Nat.mod_add_div', Nat.mod_eq_of_lt a.toNat_lt]

/-- In 32 bits the end of a load can wrap around. So from an offset of 2³¹, which no linear part
reaches, all its bits are set. -/
theorem saturated_le {offset linear : UInt32} (size : Bpf.Size)
    (small : linear.toNat ≤ 0x80000000) :
    (offset + .ofNat size.bytes ||| -(offset >>> 31)) ≤ linear ↔
      offset.toNat + size.bytes ≤ linear.toNat := by
  have := offset.toNat_lt; have := size.bytes_bounds
  have top : (offset >>> 31).toNat = offset.toNat / 2 ^ 31 := by simp [Nat.shiftRight_eq_div_pow]
  by_cases low : offset.toNat < 2 ^ 31
  · rw [show offset >>> 31 = 0 from UInt32.toNat_inj.1 (by rw [top]; simp; omega)]
    simp [UInt32.le_iff_toNat_le]
    omega
  · rw [show offset >>> 31 = 1 from UInt32.toNat_inj.1 (by rw [top]; simp; omega),
      UInt32.or_neg_one, UInt32.le_iff_toNat_le, show (-1 : UInt32).toNat = 0xffffffff from rfl]
    omega

/-- The low bits of A hold a ticket, and the lowest three of those a size. -/
theorem and_ticket (a : UInt32) : a &&& 0x7f = a % 0x80 := by
  rw [← UInt32.toNat_inj, UInt32.toNat_and, UInt32.toNat_mod]
  exact Nat.and_two_pow_sub_one_eq_mod _ 7

theorem and_size {a : UInt32} {size : Bpf.Size} (sized : a.toNat % 8 = size.bytes) :
    (a &&& 7).toUInt8 = (Request.bytes size).code := by
  have : (a &&& 7).toNat = size.bytes := by
    rw [← sized, UInt32.toNat_and]; exact Nat.and_two_pow_sub_one_eq_mod _ 3
  rw [← UInt8.toNat_inj, UInt32.toNat_toUInt8, this, Request.code, UInt8.toNat_ofNat']

theorem Op.limit_ge {op : Op} : 32 ≤ 64 * op.weight - 32 := by unfold weight; split <;> decide

theorem Represents.get {allocation : Allocation machine} {env state concrete register value}
    (represents : Represents allocation env state concrete)
    (has : state.get register = some value) :
    (allocation.register concrete register).toUInt32 = value := by
  cases register
  · cases has; exact represents.a
  · cases has; exact represents.x
  · rw [represents.t _ has, UInt32.toUInt32_toUInt64]

namespace Env

variable {env : Env machine} {memory new : Memory} {cells : UInt32 → Option UInt32}

/-- The numbers that place the frame within the granted stack. -/
theorem frame_bounds (env : Env machine) :
    env.frame.toNat + frameSize env.world.cells = (machine.sp env.entry).toNat ∧
      frameSize env.world.cells + machine.overhead ≤ env.stack ∧
      env.stack ≤ (machine.sp env.entry).toNat ∧
      4 * env.world.cells ≤ frameSize env.world.cells ∧ frameSize env.world.cells ≤ 64 ∧
      frameSize env.world.cells % 16 = 0 ∧ (machine.sp env.entry).toNat < 2 ^ 64 := by
  have := env.cells_le; have := env.stack_le; have := env.stack_eq
  have := (machine.sp env.entry).toNat_lt
  simp only [frame, frameSize, stackSize, UInt64.toNat_sub, UInt64.toNat_ofNat'] at *
  omega

/-- A socket filter has room below its frame for a call. -/
theorem stack_of_packet {packet} (has : env.world.packet = some packet) :
    env.stack = frameSize env.world.cells + 32 + machine.overhead := by
  simp [env.stack_eq, has, stackSize, callStack]

/-- An address in the stack fits in a word. -/
theorem wrap_stack (env : Env machine) {address : UInt64}
    (below : address.toNat ≤ (machine.sp env.entry).toNat) :
    machine.wordSize.wrap address = address :=
  WordSize.wrap_of_le env.addressable.sp below

theorem Intact.within (intact : env.Intact memory) : memory.Within machine.wordSize :=
  Keeps.within intact env.addressable.memory

/-- Between two intact memories, only the granted stack differs. -/
theorem Intact.keeps (before : env.Intact memory) (after : env.Intact new) :
    memory.Keeps new (machine.sp env.entry) := by
  refine ⟨by rw [after.readable, before.readable], by rw [after.writable, before.writable],
    by rw [after.executable, before.executable], fun address granted above => ?_⟩
  rw [before.readable, before.executable] at granted
  rw [before.writable] at above
  rw [after.byte _ granted above, before.byte _ granted above]

/-- A store into the granted stack. -/
theorem Intact.store (intact : env.Intact memory) (address value : UInt64) (count : Nat)
    (above : (machine.sp env.entry).toNat ≤ address.toNat + env.stack)
    (below : address.toNat + count ≤ (machine.sp env.entry).toNat)
    (short : count ≤ 8 := by omega) :
    ∃ new, memory.storeIn machine.byteOrder address value count = some new ∧
      memory.Changes new address count ∧ env.Intact new ∧
      new.loadIn machine.byteOrder address count = some (.ofNat (value.toNat % 0x100 ^ count)) := by
  have := (machine.sp env.entry).toNat_lt
  obtain ⟨new, stores, changes, loads⟩ := storeIn_spec memory _ address value count short (by omega)
    fun other _ _ => by
      have := (env.writable other).mpr ⟨by omega, UInt64.lt_iff_toNat_lt.mpr (by omega)⟩
      rw [intact.writable, intact.readable]
      exact ⟨this, env.readable _ this⟩
  exact ⟨new, stores, changes, intact.trans (changes.keeps below) (UInt64.le_refl _), loads⟩

/-- What the caller left at the stack pointer is still there. -/
theorem Intact.load_sp {value count} (intact : env.Intact memory)
    (loads : (machine.memory env.entry).load (machine.sp env.entry) count = some value)
    (short : count + env.stack ≤ 2 ^ 64) :
    memory.load (machine.sp env.entry) count = some value := by
  refine load_congr loads intact.readable fun i _ r => intact.byte _ (.inl r) fun w => ?_
  have := env.frame_bounds
  simp only [env.writable, UInt64.lt_iff_toNat_lt, UInt64.toNat_add, UInt64.toNat_ofNat'] at w
  omega

/-- The load for `Op.loadField`. -/
theorem Intact.field {offset value} (intact : env.Intact memory)
    (has : env.world.field offset = some value) :
    memory.loadIn machine.byteOrder (env.context + offset.toUInt64) 4 = some value.toUInt64 := by
  simpa [context, Nat.mod_eq_of_lt value.toNat_lt] using
    (intact.hasData (env.field _ _ has)).number (by omega)

/-- The loads of the members of `struct packet_context`. -/
theorem Intact.packet {packet} (intact : env.Intact memory) (has : env.world.packet = some packet) :
    let (order, word) := (machine.byteOrder, machine.wordSize.bytes)
    memory.loadIn order env.context word = some (machine.wrap env.data) ∧
      memory.loadIn order (env.context + .ofNat word) word = some (.ofNat env.world.linear) ∧
      memory.loadIn order (env.context + .ofNat (2 * word)) 4 = some packet.length.toUInt64 ∧
      env.world.linear ≤ 0x80000000 := by
  have passes := env.packet _ has
  have small := passes.bounded.2
  have context := intact.hasData passes.context
  have sized := machine.wordSize.bytes_eq
  simp only [hasData_append, Machine.length_bytes, List.length_append, ← Nat.two_mul] at context
  obtain ⟨⟨data, linear⟩, length⟩ := context
  refine ⟨(data.number (by omega)).trans ?_, (linear.number (by omega)).trans ?_,
    (length.number (by omega)).trans ?_, small⟩
  · rw [← WordSize.toNat_wrap, UInt64.ofNat_toNat]
  · rw [Nat.mod_eq_of_lt (by rcases sized with size | size <;> rw [size] <;> omega)]
  · simp [Nat.mod_eq_of_lt packet.length.toNat_lt]

/-- The load for `Op.loadLinear`, on a little-endian machine. -/
theorem Intact.linear {packet size value} {offset : UInt32} (intact : env.Intact memory)
    (has : env.world.packet = some packet) (inside : offset.toNat + size.bytes ≤ env.world.linear)
    (reads : Bpf.readBigEndian packet.bytes size offset.toNat = some value) :
    ∃ raw, memory.load (env.data + offset.toUInt64) size.bytes = some raw ∧
      Swapped raw value size := by
  have passes := env.packet _ has
  have := passes.bounded.1
  have loads := ((intact.hasData passes.bytes).slice (offset := offset.toNat) (by simp; omega)
    size.bytes).load
  rw [List.drop_take, List.take_take, Nat.min_eq_left (by omega),
    List.length_take_of_le (by simp; omega)] at loads
  exact ⟨_, by simpa using loads, swapped_of_read reads⟩

/-- Before the prologue no cell is known. -/
theorem stores_entry (env : Env machine) :
    env.Stores (fun _ => none) (machine.memory env.entry) :=
  ⟨Keeps.refl .., by simp⟩

theorem toNat_cell {cell : UInt32} (inside : cell.toNat < env.world.cells) :
    (env.frame + 4 * cell.toUInt64).toNat = env.frame.toNat + 4 * cell.toNat := by
  have := env.frame_bounds
  simp
  omega

/-- Changes below the frame do not touch the cells. -/
theorem Stores.keeps (stores : env.Stores cells memory) (keeps : memory.Keeps new env.frame) :
    env.Stores cells new := by
  have := env.frame_bounds
  refine ⟨stores.intact.trans keeps (UInt64.le_iff_toNat_le.mpr (by omega)), ?_⟩
  intro cell value inside has
  have := toNat_cell inside
  exact loadIn_of_load (stores.cell _ _ inside has) (keeps.load · (by omega) (by omega))

/-- The store for `Op.storeCell`. Nothing below the frame changes. -/
theorem Stores.store {cell : UInt32} (stores : env.Stores cells memory)
    (inside : cell.toNat < env.world.cells) (value : UInt64) :
    ∃ new, memory.storeIn machine.byteOrder (env.frame + 4 * cell.toUInt64) value 4 = some new ∧
      env.Stores (fun other => if other = cell then some value.toUInt32 else cells other) new ∧
      ∀ address, address < env.frame → new.byte address = memory.byte address := by
  have := env.frame_bounds
  have := toNat_cell inside
  obtain ⟨new, stored, changes, intact, loads⟩ :=
    stores.intact.store (env.frame + 4 * cell.toUInt64) value 4 (by omega) (by omega)
  refine ⟨new, stored, ⟨intact, fun other held small has => ?_⟩, fun address below =>
    changes.byte _ (by rw [UInt64.lt_iff_toNat_lt] at below; omega)⟩
  split at has
  · subst other
    cases has
    rw [loads, Option.some.injEq, ← UInt64.toNat_inj]
    simp
    omega
  · have := toNat_cell small
    have : other.toNat ≠ cell.toNat := by rwa [Ne, UInt32.toNat_inj]
    exact loadIn_of_load (stores.cell _ _ small has) (changes.load · (by omega) (by omega))

end Env

end Surety.Jit
