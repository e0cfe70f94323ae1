module

public import Surety.Jit.Contract
public import Surety.Jit.WordProof

/-!
The hypotheses of the JIT's theorems can be met, for any code and any input, so the theorems are
not vacuous. The witness fits the code, the context, the stack and the packet in the first 4 GiB.
-/

@[expose] public section

namespace Surety.Jit

open Native

namespace Witness

/-- Where the code is. -/ abbrev codeStart : UInt64 := 0x10000000
/-- Where the context is. -/ abbrev contextStart : UInt64 := 0x20000000
/-- Where the stack ends. -/ abbrev stackEnd : UInt64 := 0x50000000
/-- Where the packet is. -/ abbrev dataStart : UInt64 := 0x80000000

/-- What it takes to build a caller and a callback for a machine. -/
structure _root_.Surety.Jit.Callable (machine : Machine) : Prop where
  /-- Multiples of 16 are aligned enough, and as much overhead is the most. -/
  aligned : machine.codeAlignment ∣ 16 ∧ machine.stackAlignment ∣ 16 ∧ machine.overhead ≤ 16
  /-- The loader's jump reaches back past any code. -/
  reaches : ∀ bytes : Nat, 0 < bytes → bytes ≤ maxDistance + 16 → machine.codeAlignment ∣ bytes →
    machine.reaches (-.ofNat bytes)
  /-- A function can be entered, with the context's address on the stack in case it goes there. -/
  enter : ∀ memory : Memory, (∀ address ∈ [stackEnd, stackEnd + .ofNat machine.wordSize.bytes],
      memory.loadIn machine.byteOrder address machine.wordSize.bytes = some contextStart) →
    ∃ state, machine.memory state = memory ∧ machine.pc state = codeStart ∧
      machine.sp state = stackEnd ∧ machine.argument state 0 = contextStart ∧
      (machine.returnAddress state).isSome ∧ machine.expectsLandingPad state = false ∧
      machine.wellFormed state
  /-- It can return any result. -/
  leave : ∀ state result, (machine.returnAddress state).isSome → ∃ final,
    machine.Returned state final ∧ machine.wideResult final = result ∧
      machine.memory final = machine.memory state

/-- Region `n` starts at `n * 2 ^ 28`, and the eighth is the last. -/
def memory (regions : Nat → List UInt8) (stack : Nat) : Memory where
  byte address :=
    let region := min (address.toNat / 2 ^ 28) 8
    (regions region).getD (address.toNat - 2 ^ 28 * region) 0
  readable address := address.toNat < 2 ^ 32
  writable address := 5 * 2 ^ 28 - stack ≤ address.toNat ∧ address.toNat < 5 * 2 ^ 28
  executable address := address.toNat / 2 ^ 28 = 1

theorem has_region {regions stack} {granted : UInt64 → Bool} (region : Nat) (small : stack ≤ 112)
    (short : region ≠ 4 ∧ region < 8 ∧ (regions region).length ≤ 2 ^ 28 ∨
      region = 8 ∧ (regions region).length ≤ 2 ^ 31)
    (grants : ∀ address : UInt64, address.toNat < 2 ^ 32 → min (address.toNat / 2 ^ 28) 8 = region →
      granted address) :
    (memory regions stack).Has granted (.ofNat (2 ^ 28 * region)) (regions region) := by
  suffices ∀ rest offset, (regions region).drop offset = rest →
      (memory regions stack).Has granted (.ofNat (2 ^ 28 * region + offset)) rest from this _ 0 rfl
  intro rest
  induction rest with
  | nil => exact fun _ _ => trivial
  | cons byte rest ih =>
    intro offset eq
    have inside : offset < (regions region).length := by
      have := congrArg List.length eq; simp at this; omega
    rw [List.drop_eq_getElem_cons inside] at eq
    obtain ⟨head, tail⟩ := List.cons.inj eq
    have next := ih _ tail
    rw [← Nat.add_assoc, UInt64.ofNat_add _ 1] at next
    have exact : (UInt64.ofNat (2 ^ 28 * region + offset)).toNat = 2 ^ 28 * region + offset := by
      rw [UInt64.toNat_ofNat']; omega
    refine ⟨⟨?_, grants _ (by omega) (by omega), decide_eq_false (by omega)⟩, next⟩
    simp only [memory]
    rw [show min _ 8 = region by omega, exact, Nat.add_sub_cancel_left]
    simp [inside, head]

variable {machine : Machine}

/-- There is a callback that answers every request. -/
theorem callback (callable : Callable machine) (answer : machine.State → Request → UInt64) :
    ∃ callback : machine.State → machine.State, ∀ entry state request,
      Asks entry state request → Answers (answer state request) state (callback state) := by
  have unique (first second : Request) (same : first.code = second.code) : first = second := by
    rcases first with (_ | _ | _) | _ <;> rcases second with (_ | _ | _) | _ <;>
      first | rfl | exact absurd same (by decide)
  have each (state) : ∃ final, ∀ entry request, Asks (machine := machine) entry state request →
      Answers (answer state request) state final := by
    by_cases asked : ∃ entry request, Asks entry state request
    · obtain ⟨_, request, asks⟩ := asked
      obtain ⟨final, returned, result, memory⟩ := callable.leave state _ asks.returnAddress
      refine ⟨final, fun _ other again => ?_⟩
      exact unique _ _ (asks.request.symm.trans again.request) ▸
        ⟨returned, result, memory ▸ .refl ..⟩
    · exact ⟨state, fun _ _ asks => (asked ⟨_, _, asks⟩).elim⟩
  exact ⟨fun state => (each state).choose, fun _ state _ => (each state).choose_spec _ _⟩

/-- Code that is not too long, and whose jumps are aligned. -/
structure Loadable (machine : Machine) (code : Code) : Prop where
  /-- It is not too long. -/
  short : code.size machine < maxDistance
  /-- Its stack is within the bound. -/
  stack : code.stack ≤ 96 + machine.overhead
  /-- Its jumps are aligned. -/
  aligned : machine.codeAlignment ∣ code.head.size

/-- Any code can be called with any context, beside any other data. -/
theorem call {backend code} (sizes : Sizes machine backend) (callable : Callable machine)
    (loadable : Loadable machine code) (callback) (context data : List UInt8)
    (short : context.length ≤ 2 ^ 28 ∧ data.length ≤ 2 ^ 31) :
    ∃ address entry, Host.Calls ⟨address, callback⟩ code entry ∧ Passes entry context ∧
      (machine.memory entry).HasData dataStart data ∧
      (machine.memory entry).executable (address .callback) = false := by
  obtain ⟨bounded, small, aligned⟩ := loadable
  replace small : code.stack ≤ 112 := by have := callable.aligned.2.2; omega
  have sized := machine.wordSize.bytes_eq
  have fits {address : UInt64} (low : address.toNat < 2 ^ 32) : machine.wrap address = address :=
    WordSize.wrap_of_le (b := 0xffffffff) (by cases machine.wordSize <;> rfl) (by simp; omega)
  let address (_ : Symbol) : UInt64 := 0xffffff0
  let image := code.image machine (code.displacements machine codeStart address)
  let pointer := machine.bytes contextStart.toNat machine.wordSize.bytes
  let regions : Nat → List UInt8 | 1 => image | 2 => context | 5 => pointer ++ pointer | _ => data
  have readable region short := has_region (regions := regions)
    (granted := (memory regions code.stack).readable) region small short fun _ low _ =>
      decide_eq_true low
  obtain ⟨entry, held, pc, sp, argument, returns, landed, wellFormed⟩ :=
    callable.enter (memory regions code.stack) <| by
      have ⟨first, second⟩ := Memory.hasData_append.mp
        (readable 5 (by simp [regions, pointer]; omega))
      have loads {address} (has : (memory regions code.stack).HasData address pointer) :=
        (has.number (by omega)).trans (c := some contextStart)
          (by rcases sized with size | size <;> rw [size] <;> rfl)
      simp only [List.forall_mem_cons]
      exact ⟨loads first, loads (Machine.length_bytes (count := machine.wordSize.bytes) ▸ second),
        nofun⟩
  have length : image.length = code.size machine := by
    have jumps (displacements : List UInt64) :
        (displacements.flatMap machine.jump).length = machine.jumpSize * displacements.length := by
      induction displacements <;> grind [(sizes.link _).2.1]
    simp only [image, Code.image, List.length_append, jumps]
    simp [Code.size, Code.displacements]
  rw [maxDistance] at bounded
  refine ⟨address, entry,
    ⟨?_, ?_, ?_, ?_, ?_, returns, by simp [landed], wellFormed, ?_, ?_, ?_⟩, ?_, ?_, ?_⟩
  all_goals try simp only [Passes, held, pc, sp, argument]
  · exact has_region (regions := regions) 1 small (.inl (by simp only [regions]; omega))
      fun _ _ _ => decide_eq_true (by omega)
  · exact ⟨fun _ granted => fits (by simp [held, memory] at granted; omega),
      fits (by rw [pc]; decide), fits (by rw [sp]; decide), fun _ => fits (by simp [address])⟩
  · simp only [Code.displacements, List.all_eq_true, List.mem_mapIdx]
    rintro _ ⟨index, inside, rfl⟩
    have := Nat.mul_le_mul_left machine.jumpSize (Nat.le_of_lt inside)
    have ⟨⟨whole, _⟩, size, _⟩ := sizes.link 0
    have reaches := callable.reaches (16 + (code.head.size + machine.jumpSize * index)) (by omega)
      (by rw [Code.size] at bounded; rw [maxDistance]; omega) (Nat.dvd_add callable.aligned.1
        (Nat.dvd_add aligned (Nat.dvd_trans (size ▸ whole) (Nat.dvd_mul_right ..))))
    rw [UInt64.ofNat_add] at reaches
    refine (congrArg machine.reaches ?_).trans reaches
    simp only [address, codeStart]
    generalize UInt64.ofNat (code.head.size + _) = offset
    show _ = -(16 + offset)
    grind
  · exact Nat.dvd_trans callable.aligned.1 (by decide)
  · exact Nat.dvd_trans callable.aligned.2.1 (by decide)
  · exact Nat.le_trans small (by decide)
  · simp [memory, stackEnd, UInt64.lt_iff_toNat_lt]
  · simp [memory]; omega
  · exact readable 2 (.inl ⟨by omega, by omega, short.1⟩)
  · exact readable 8 (.inr ⟨rfl, short.2⟩)
  · simp [memory, address]

/-- Any code can be called on any packet, with any prefix of it linear. -/
theorem packet {backend code} (sizes : Sizes machine backend) (callable : Callable machine)
    (loadable : Loadable machine code) (program : Bpf.Program) (packet : Bpf.Packet) {linear : Nat}
    (bounded : linear ≤ packet.bytes.size ∧ linear ≤ 0x80000000) :
    ∃ (host : Host machine) (entry : machine.State) (data : UInt64),
      host.Calls code entry ∧ host.PassesPacket entry program packet data linear := by
  have serves (earlier : List machine.State) := callback callable fun state request =>
    let argument index := (machine.argument state index).toUInt32
    request.answer packet (draws earlier) (argument 1) (argument 3) (argument 4)
  obtain ⟨address, entry, calls, context, data, outside⟩ := call sizes callable loadable
    (fun earlier => (serves earlier).choose)
    (machine.bytes dataStart.toNat machine.wordSize.bytes ++
      machine.bytes linear machine.wordSize.bytes ++ machine.bytes packet.length.toNat 4)
    (packet.bytes.data.toList.take linear)
    ⟨by have := machine.wordSize.bytes_eq; simp; omega, by simp; omega⟩
  exact ⟨_, entry, dataStart, calls, context, bounded, data, outside,
    fun earlier _ _ asks _ => (serves earlier).choose_spec _ _ _ asks⟩

end Witness

end Surety.Jit
