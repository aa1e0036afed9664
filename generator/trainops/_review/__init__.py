"""What a reviewer asks: what does this change do, and who set this value?"""
