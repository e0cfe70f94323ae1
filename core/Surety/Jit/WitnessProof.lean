module

public import Surety.Jit.Contract
public import Surety.Jit.MemoryProof

/-!
The hypotheses of the JIT's theorems can be met, for any code and any input, so the theorems are
not vacuous. The witness puts the code, the context, the packet and the stack 4 GiB apart.
-/

@[expose] public section

namespace Surety.Jit

open Native

/-- What it takes to build a caller and a callback for a machine. -/
structure Callable (machine : Machine) : Prop where
  /-- Multiples of 16 are aligned enough. -/
  aligned : machine.codeAlignment ∣ 16 ∧ machine.stackAlignment ∣ 16
  /-- The loader's jump reaches back past any code. -/
  reaches : ∀ bytes : Nat, 0 < bytes → bytes ≤ 2 ^ 27 → machine.codeAlignment ∣ bytes →
    machine.reaches (-.ofNat bytes)
  /-- A function can be entered. -/
  enter : ∀ memory pc sp context, (Memory.load memory sp 8).isSome → ∃ state,
    machine.memory state = memory ∧ machine.pc state = pc ∧ machine.sp state = sp ∧
      machine.argument state 0 = context ∧ (machine.returnAddress state).isSome ∧
      machine.expectsLandingPad state = false ∧ machine.wellFormed state
  /-- It can return any result. -/
  leave : ∀ state result, (machine.returnAddress state).isSome → ∃ final,
    machine.Returned state final ∧ machine.result final = result ∧
      machine.memory final = machine.memory state

namespace Witness

/-- Region `n` starts at `n * 2 ^ 32`. The first is code, and the stack ends at the fifth. -/
def memory (regions : Nat → List UInt8) (stack : Nat) : Memory where
  byte address := (regions (address.toNat / 2 ^ 32)).getD (address.toNat % 2 ^ 32) 0
  readable _ := true
  writable address := 5 * 2 ^ 32 - stack ≤ address.toNat ∧ address.toNat < 5 * 2 ^ 32
  executable address := address.toNat / 2 ^ 32 = 1

theorem has_region {regions stack} {granted : UInt64 → Bool} (region : Nat) (low : region ≤ 3)
    (small : stack ≤ 96) (short : (regions region).length ≤ 2 ^ 32)
    (grants : ∀ address : UInt64, address.toNat / 2 ^ 32 = region → granted address) :
    (memory regions stack).Has granted (.ofNat (2 ^ 32 * region)) (regions region) := by
  suffices ∀ rest offset, (regions region).drop offset = rest →
      (memory regions stack).Has granted (.ofNat (2 ^ 32 * region + offset)) rest from this _ 0 rfl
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
    have exact : (UInt64.ofNat (2 ^ 32 * region + offset)).toNat = 2 ^ 32 * region + offset := by
      rw [UInt64.toNat_ofNat']; omega
    refine ⟨⟨?_, grants _ (by omega), decide_eq_false (by omega)⟩, next⟩
    simp only [memory]
    rw [show _ / 2 ^ 32 = region by omega, show _ % 2 ^ 32 = offset by omega]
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
  stack : code.stack ≤ 96
  /-- Its jumps are aligned. -/
  aligned : machine.codeAlignment ∣ code.head.size

/-- Any code can be called with any context, beside any other data. -/
theorem call {backend code} (sizes : Sizes machine backend) (callable : Callable machine)
    (loadable : Loadable machine code) (callback) (context data : List UInt8)
    (short : context.length ≤ 2 ^ 32 ∧ data.length ≤ 2 ^ 32) :
    ∃ address entry, Host.Calls ⟨address, callback⟩ code entry ∧ Passes entry context ∧
      (machine.memory entry).HasData 0x300000000 data ∧
      (machine.memory entry).executable (address .callback) = false := by
  obtain ⟨bounded, small, aligned⟩ := loadable
  let address (_ : Symbol) : UInt64 := 0xfffffff0
  let image := code.image machine (code.displacements machine 0x100000000 address)
  let regions : Nat → List UInt8 | 1 => image | 2 => context | _ => data
  obtain ⟨entry, held, pc, sp, argument, returns, landed, wellFormed⟩ :=
    callable.enter (memory regions code.stack) 0x100000000 0x500000000 0x200000000
      (by simp [Memory.load, memory])
  have length : image.length = code.size machine := by
    have jumps (displacements : List UInt64) :
        (displacements.flatMap machine.jump).length = machine.jumpSize * displacements.length := by
      induction displacements <;> grind [(sizes.link _).2.1]
    simp only [image, Code.image, List.length_append, jumps]
    simp [Code.size, Code.displacements]
  rw [maxDistance] at bounded
  refine ⟨address, entry,
    ⟨?_, ?_, ?_, ?_, returns, by simp [landed], wellFormed, ?_, ?_, ?_⟩, ?_, ?_, ?_⟩
  all_goals simp only [Passes, held, pc, sp, argument]
  · exact has_region (regions := regions) 1 (by omega) small (by show image.length ≤ _; omega)
      fun _ => decide_eq_true
  · simp only [Code.displacements, List.all_eq_true, List.mem_mapIdx]
    rintro _ ⟨index, inside, rfl⟩
    have := Nat.mul_le_mul_left machine.jumpSize (Nat.le_of_lt inside)
    have ⟨⟨whole, _⟩, size, _⟩ := sizes.link 0
    have reaches := callable.reaches (16 + (code.head.size + machine.jumpSize * index)) (by omega)
      (by rw [Code.size] at bounded; omega) (Nat.dvd_add callable.aligned.1
        (Nat.dvd_add aligned (Nat.dvd_trans (size ▸ whole) (Nat.dvd_mul_right ..))))
    rw [UInt64.ofNat_add] at reaches
    refine (congrArg machine.reaches ?_).trans reaches
    simp only [address]
    generalize UInt64.ofNat (code.head.size + _) = offset
    show _ = -(16 + offset)
    grind
  · exact Nat.dvd_trans callable.aligned.1 (by decide)
  · exact Nat.dvd_trans callable.aligned.2 (by decide)
  · exact Nat.le_trans small (by decide)
  · simp [memory, UInt64.lt_iff_toNat_lt]
  · exact fun _ _ => rfl
  · exact has_region (regions := regions) 2 (by omega) small short.1 fun _ _ => rfl
  · exact has_region (regions := regions) 3 (by omega) small short.2 fun _ _ => rfl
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
    (bytesOf 0x300000000 8 ++ bytesOf linear 8 ++ bytesOf packet.length.toNat 4)
    (packet.bytes.data.toList.take linear) ⟨by simp, by simp; omega⟩
  exact ⟨_, entry, 0x300000000, calls, context, bounded, data, outside,
    fun earlier _ _ asks _ => (serves earlier).choose_spec _ _ _ asks⟩

end Witness

end Surety.Jit
