module

public import Surety.Export.Wire
public import Surety.Spec.InetDiag

/-! Audits, decodes and runs INET_DIAG bytecode for Rust. -/

public section

namespace Surety.Export

open InetDiag

/-- The words for a network: its constructor, then its fields. -/
def networkWords : Network → List UInt32
  | .any => [0]
  | .inet address bits => [1, address, bits.toUInt32]
  | .inet6 address bits => [2, address 0, address 1, address 2, address 3, bits.toUInt32]

/-- The words for a test: its constructor, then its fields. -/
def testWords : Test → List UInt32
  | .nop => [0]
  | .jump => [1]
  | .port side relation port => [2, side.ctorIdx.toUInt32, relation.ctorIdx.toUInt32, port.toUInt32]
  | .auto => [3]
  | .host side port network => [4, side.ctorIdx.toUInt32, port] ++ networkWords network
  | .device ifindex => [5, ifindex]
  | .mark value mask => [6, value, mask]
  | .cgroup low high => [7, low, high]

/-- A byte order, whether the sender has `CAP_NET_ADMIN`, and bytecode. 0 if Linux accepts it; else
1, the offset and the violation. -/
def auditBytecode : Reader ByteArray := do
  match audit (← Reader.byteOrder) (← Reader.flag) (← Reader.bytes) with
  | .ok () => return reply [0]
  | .error ⟨offset, violation⟩ => return reply [1, offset.toUInt32, violation.ctorIdx.toUInt32]

/-- A byte order and bytecode. For each offset on its chain, that offset, then 1 and its operation
or else 0. -/
def decodeBytecode : Reader ByteArray := do
  let (order, bytes) := (← Reader.byteOrder, ← Reader.bytes)
  return reply <| listWords (yesChain bytes) fun offset =>
    offset.toUInt32 ::
      match decode order bytes offset with
      | .ok { test, size, yes, no } =>
        1 :: testWords test ++ [size.toUInt32, yes.toUInt32, no.toUInt32]
      | .error _ => [0]

/-- The sixteen words of `Socket.words`, with the cgroup's low half first. -/
def Reader.socket : Reader Socket := do
  let words := (← (List.range 16).mapM fun _ => Reader.word).toArray
  return {
    address := fun | .source, n => words[n.val]! | .destination, n => words[4 + n.val]!
    port := fun | .source => words[8]!.toUInt16 | .destination => words[9]!.toUInt16
    family := words[10]!.toUInt16
    userLocks := words[11]!.toUInt16
    ifindex := words[12]!
    mark := words[13]!
    cgroup := (words[14]! : UInt32).toUInt64 ||| (words[15]! : UInt32).toUInt64 <<< 32 }

/-- A byte order, audited bytecode, which does not fault, and sockets. For each, 1 if it is
selected, else 0. -/
def runBytecode : Reader ByteArray := do
  let (order, bytes) := (← Reader.byteOrder, ← Reader.bytes)
  let selected ← Reader.list do run order bytes (← Reader.socket)
  return reply (listWords selected ([·.toUInt32]))

end Surety.Export
