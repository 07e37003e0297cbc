"""When will each user post a hashtag again?"""
