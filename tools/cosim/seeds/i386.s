# An example of each form in core/Surety/Spec/X86, but for jumps and calls, which random bytes find
# at once. Mutation finds their variants.
mov eax, 1
mov eax, dword ptr [edi + esi + 8]
mov dword ptr [esp + 256], ebp
mov al, 1
mov dl, 1
movzx eax, byte ptr [edi]
movzx eax, word ptr [edi]
lea ecx, [esi + 1]
add eax, 256
add ecx, 256
add ecx, 1
add ecx, edx
test eax, 256
test eax, ecx
test al, 1
imul eax, ecx
imul eax, ecx, 3
imul eax, ecx, 256
div ecx
neg eax
shl eax, 3
shr eax, cl
bswap eax
rol ax, 8
push eax
pop eax
ret
endbr32
int3
