module

public import Surety.Spec.Encoding

/-! Reads a classic filter as the specification does, without first making a list of its bytes. -/

@[expose] public section

namespace Surety.Jit

open Bpf

/-- Reads the records from `offset` on, which follow the instructions in `decoded`. -/
def decodeFrom (bytes : @& ByteArray) (offset : Nat) (decoded : Array Instruction) :
    Except DecodeError Program :=
  if h : offset + 8 ≤ bytes.size then
    let code := bytes[offset].toUInt16 + 0x100 * bytes[offset + 1].toUInt16
    let k := littleEndian bytes[offset + 4] bytes[offset + 5] bytes[offset + 6] bytes[offset + 7]
    match Record.instruction? { code, jt := bytes[offset + 2], jf := bytes[offset + 3], k } with
    | some instruction => decodeFrom bytes (offset + 8) (decoded.push instruction)
    | none => .error (.unknownOpcode decoded.size code)
  else if bytes.size ≤ offset then .ok decoded.toList
  else .error .truncated
termination_by bytes.size - offset

/-- Reads a filter. -/
def decode (bytes : ByteArray) : Except DecodeError Program := decodeFrom bytes 0 #[]

end Surety.Jit
