; C = A transpose(B) on the matrix cores of RDNA 4, where A is m by k halves, B is n by k halves, C is floats, and all are
; stored by rows. m, n and k are multiples of 16.
;
; A workgroup is one wave, and computes a tile of 16 by 16. A lane has eight neighbours from a row of each factor,
; and from a column of the result.
define amdgpu_kernel void @gemm_wmma4(ptr addrspace(1) noalias %c, ptr addrspace(1) noalias readonly %a,
                                      ptr addrspace(1) noalias readonly %b, i32 %n, i32 %k) #0 {
entry:
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %x = and i32 %lane, 15
  %y = lshr i32 %lane, 4
  %y.eight = shl nuw nsw i32 %y, 3
  %group.x = call i32 @llvm.amdgcn.workgroup.id.x()
  %group.y = call i32 @llvm.amdgcn.workgroup.id.y()
  %tile.column = shl nuw nsw i32 %group.x, 4
  %tile.row = shl nuw nsw i32 %group.y, 4
  %a.row = add nuw nsw i32 %tile.row, %x
  %column = add nuw nsw i32 %tile.column, %x
  %a.start = mul nuw nsw i32 %a.row, %k
  %b.start = mul nuw nsw i32 %column, %k
  br label %loop

loop:
  %start = phi i32 [ 0, %entry ], [ %start.next, %loop ]
  %sums = phi <8 x float> [ zeroinitializer, %entry ], [ %sums.next, %loop ]
  %depth = add nuw nsw i32 %start, %y.eight
  %a.index = add nuw nsw i32 %a.start, %depth
  %b.index = add nuw nsw i32 %b.start, %depth
  %a.address = getelementptr inbounds half, ptr addrspace(1) %a, i32 %a.index
  %b.address = getelementptr inbounds half, ptr addrspace(1) %b, i32 %b.index
  %left = load <8 x half>, ptr addrspace(1) %a.address
  %right = load <8 x half>, ptr addrspace(1) %b.address
  %sums.next = call <8 x float> @llvm.amdgcn.wmma.f32.16x16x16.f16.v8f32.v8f16(<8 x half> %left,
      <8 x half> %right, <8 x float> %sums)
  %start.next = add nuw nsw i32 %start, 16
  %again = icmp ult i32 %start.next, %k
  br i1 %again, label %loop, label %write

write:
  %row = add nuw nsw i32 %tile.row, %y.eight
  %c.row = mul nuw nsw i32 %row, %n
  %c.index = add nuw nsw i32 %c.row, %column
  %c.0 = extractelement <8 x float> %sums.next, i32 0
  %c.0.address = getelementptr inbounds float, ptr addrspace(1) %c, i32 %c.index
  store float %c.0, ptr addrspace(1) %c.0.address
  %c.1 = extractelement <8 x float> %sums.next, i32 1
  %c.1.address = getelementptr inbounds float, ptr addrspace(1) %c.0.address, i32 %n
  store float %c.1, ptr addrspace(1) %c.1.address
  %c.2 = extractelement <8 x float> %sums.next, i32 2
  %c.2.address = getelementptr inbounds float, ptr addrspace(1) %c.1.address, i32 %n
  store float %c.2, ptr addrspace(1) %c.2.address
  %c.3 = extractelement <8 x float> %sums.next, i32 3
  %c.3.address = getelementptr inbounds float, ptr addrspace(1) %c.2.address, i32 %n
  store float %c.3, ptr addrspace(1) %c.3.address
  %c.4 = extractelement <8 x float> %sums.next, i32 4
  %c.4.address = getelementptr inbounds float, ptr addrspace(1) %c.3.address, i32 %n
  store float %c.4, ptr addrspace(1) %c.4.address
  %c.5 = extractelement <8 x float> %sums.next, i32 5
  %c.5.address = getelementptr inbounds float, ptr addrspace(1) %c.4.address, i32 %n
  store float %c.5, ptr addrspace(1) %c.5.address
  %c.6 = extractelement <8 x float> %sums.next, i32 6
  %c.6.address = getelementptr inbounds float, ptr addrspace(1) %c.5.address, i32 %n
  store float %c.6, ptr addrspace(1) %c.6.address
  %c.7 = extractelement <8 x float> %sums.next, i32 7
  %c.7.address = getelementptr inbounds float, ptr addrspace(1) %c.6.address, i32 %n
  store float %c.7, ptr addrspace(1) %c.7.address
  ret void
}

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="32,32" }
