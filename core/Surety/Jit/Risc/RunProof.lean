module

public import Surety.Jit.Fixed.ContractProof
public import Surety.Spec.Risc
import Surety.Jit.Fixed.FieldProof

/-! A processor like 32-bit ARM runs the bytes of an instruction, if it decodes their word. -/

@[expose] public section

namespace Surety.Risc

open Jit.Fixed (wordBytes)

namespace State

variable {Flags : Type} {s : State Flags} {d r : Nat} {value : UInt32} {pc : UInt64}

/-- The state, about to run the instruction at `pc`. -/
abbrev «at» (s : State Flags) (pc : UInt64) : State Flags := { s with pc := pc.toUInt32 }

@[simp] theorem registers_set :
    (s.set d value).registers r = if r = d then value else s.registers r := rfl

@[simp] theorem memory_set : (s.set d value).memory = s.memory := rfl
@[simp] theorem flags_set : (s.set d value).flags = s.flags := rfl

theorem set_set (first : UInt32) : (s.set d first).set d value = s.set d value := by
  unfold set; congr 1; funext other; grind

theorem pc_branch {offset : Int} :
    (s.at (pc + 4)).branch offset = s.at (pc + .ofInt (4 * offset)) := by
  simp only [branch, «at», State.mk.injEq, true_and, and_true, ← UInt32.toNat_inj, UInt64.ofInt,
    UInt32.ofInt, UInt32.toNat_add, UInt64.toNat_add, UInt64.toNat_toUInt32, UInt64.toNat_ofNat',
    UInt32.toNat_ofNat', UInt64.reduceToNat]
  omega

end State

/-- An encoder, and the proof that the processor decodes its words. -/
structure Coding (design : Design) where
  /-- An instruction's word. -/
  encode : design.Instruction → Nat
  /-- Whether every operand fits its field. -/
  Encodable : design.Instruction → Prop
  /-- Whether it reads or writes the `pc`. -/
  isBranch : design.Instruction → Bool
  /-- The word has 32 bits. -/
  encode_lt : ∀ instruction, encode instruction < 2 ^ 32
  /-- Decoding inverts encoding. -/
  decode_encode : ∀ {instruction}, Encodable instruction →
    design.decode (encode instruction) = some instruction
  /-- Only a branch depends on where it is. -/
  execute_at : ∀ state pc instruction, isBranch instruction = false →
    design.execute { state with pc } instruction =
      (design.execute state instruction).map ({ · with pc })

variable {design : Design}

theorem Coding.step_eq (coding : Coding design) (s : State design.Flags) (pc : UInt64) (instruction)
    (fits : coding.Encodable instruction)
    (here : Jit.Next (machine := design.machine) (s.at pc)
      (wordBytes design.order (coding.encode instruction))) :
    design.step (s.at pc) = design.execute (s.at (pc + 4)) instruction := by
  have fetched : s.memory.fetch pc.toUInt32.toUInt64 4 = _ := Jit.Fixed.fetch_word here
  have aligned : pc.toUInt32 % 4 = 0 := by
    have : 4 ∣ pc.toUInt32.toNat := here.aligned
    simp only [← UInt32.toNat_inj, UInt32.toNat_mod, UInt32.reduceToNat]
    omega
  simp only [Design.step, fetched, Jit.Fixed.firstWord_wordBytes (coding.encode_lt _), aligned,
    coding.decode_encode fits, Option.bind_eq_bind, Option.bind_some, State.at, UInt64.toUInt32_add]
  rfl

/-- How the processor runs its instructions. -/
abbrev Coding.processor (coding : Coding design) :
    Jit.Fixed.Processor design.machine design.Instruction where
  «at» := State.at
  pc_at _ _ := rfl
  at_wrap _ _ := by simp only [State.at, WordSize.toUInt32_wrap]
  at_at _ _ _ := rfl
  at_self _ _ _ := by simp only [State.at, UInt32.toUInt32_toUInt64]
  jumped _ _ := ⟨⟨rfl, rfl, rfl, rfl⟩, rfl, rfl, rfl⟩
  reserved _ _ := rfl
  alignment := show 4 ∣ 2 ^ 32 by decide
  order := design.order
  encode := coding.encode
  Encodable := coding.Encodable
  isBranch := coding.isBranch
  execute := design.execute
  aligned := rfl
  step_eq := coding.step_eq
  execute_at _ _ _ := coding.execute_at _ _ _

/-- The loader's jump is a branch, given the offset that its displacement stands for. -/
theorem Coding.loader (coding : Coding design) {displacement : UInt64} {instruction} {offset : Int}
    (word : coding.encode instruction = design.jump displacement.toUInt32)
    (goes : 4 * offset % 2 ^ 32 = displacement.toUInt32.toNat) :
    design.machine.jump displacement = coding.processor.bytes [instruction] ∧
      design.machine.wrap (.ofInt (4 * offset)) = design.machine.wrap displacement := by
  refine ⟨?_, congrArg UInt32.toUInt64 ?_⟩
  · simp only [← word]
    exact Jit.Fixed.arrange_bytesOf (coding.encode_lt _)
  · simp only [← UInt32.toNat_inj, UInt64.ofInt, UInt64.toNat_toUInt32,
      UInt64.toNat_ofNat'] at goes ⊢
    omega

theorem returned (s : State design.Flags) : design.machine.Returned s
    (s.at (design.returnsTo (s.registers design.link)).toUInt64) :=
  ⟨by simp, by simp [Machine.wrap, WordSize.wrap], rfl, rfl⟩

/-- A constant is its halves. -/
theorem join_halves (value : UInt32) :
    UInt32.ofNat (value.toNat / 0x10000) * 0x10000 + .ofNat (value.toNat % 0x10000) = value := by
  have := value.toNat_lt
  simp only [← UInt32.toNat_inj, UInt32.toNat_add, UInt32.toNat_mul, UInt32.toNat_ofNat',
    UInt32.reduceToNat]
  omega

/-- The end of a load at a small offset does not wrap around. -/
theorem small_end_le {offset linear : UInt32} (size : Bpf.Size) (small : offset.toNat < 0x800) :
    offset + .ofNat size.bytes ≤ linear ↔ offset.toNat + size.bytes ≤ linear.toNat := by
  have := size.bytes_bounds
  simp only [UInt32.le_iff_toNat_le, UInt32.toNat_add, UInt32.toNat_ofNat']
  omega

/-- Shifts count modulo 32, so a count can be masked for a processor that reads more of it. -/
theorem masked_count (value count : UInt32) : (count &&& 31).toNat < 32 ∧
    value <<< (count &&& 31) = value <<< count ∧ value >>> (count &&& 31) = value >>> count := by
  have masked : (count &&& 31).toNat = count.toNat % 32 := Nat.and_two_pow_sub_one_eq_mod _ 5
  simp only [← UInt32.toNat_inj, UInt32.toNat_shiftLeft, UInt32.toNat_shiftRight, masked,
    Nat.mod_mod, and_true]
  omega

end Surety.Risc
